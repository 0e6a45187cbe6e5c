#pragma once

#include <functional>
#include <memory>
#include <string>

#include "support/file.hpp"

struct archive;
struct gzFile_s;  // NOLINT(readability-identifier-naming): This is zlib's name.

namespace outcore {

/// Returns the name's ending if it is .gz, .bz2, .xz or .zst, in any case, and otherwise nothing.
std::string_view compression_suffix(std::string_view name);

/// Reads a file or a pipe from its start, and undoes the gzip, bzip2, xz or zstd that the libraries find.
class Decompressor {
 public:
  explicit Decompressor(const File& file);
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;
  ~Decompressor() = default;

  [[nodiscard]] bool is_compressed() const;
  /// Counts the bytes of the file that have been taken so far.
  [[nodiscard]] Bytes consumed() const;
  /// Returns the next piece, which is empty at the end. Throws if the stream is cut short or damaged.
  std::string_view next();

 private:
  void check(int status) const;

  std::string name_;
  std::string buffer_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> gzip_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
  bool is_empty_ = false;
};

/// Compresses a stream in the way that a suffix such as .gz names, and passes the result on in pieces.
class Compressor {
 public:
  Compressor(std::string_view suffix, std::function<void(std::string_view)> emit);
  Compressor(const Compressor&) = delete;
  Compressor& operator=(const Compressor&) = delete;
  ~Compressor() = default;

  void write(std::string_view text);
  void finish();

 private:
  void check_and_emit(Bytes status);

  std::function<void(std::string_view)> emit_;
  std::string packed_;  // The library's callback collects its output here, since it must not throw.
  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

}  // namespace outcore
