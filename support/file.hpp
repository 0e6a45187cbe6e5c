#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>

#include "support/ranks.hpp"
#include "support/sizes.hpp"

namespace outcore {

/// Two stamps of a file differ if it was written in between.
struct FileStamp {
  Bytes size = 0;
  std::int64_t modified = 0;  ///< The time counts nanoseconds.

  friend bool operator==(const FileStamp&, const FileStamp&) = default;
};

/// An open file, for positioned reads and writes from many threads. Errors name the file by its label.
class File {
 public:
  static File open_input(const std::filesystem::path& path);

  /// A new file that has no name, and so vanishes with the process.
  static File create_unnamed(const std::filesystem::path& directory, std::string label);

  /// Takes over a descriptor. Its failures will be errors of kind `fault`.
  File(int descriptor, std::string label, ErrorKind fault);
  File(File&& other) noexcept;
  File& operator=(File&&) = delete;
  ~File();

  [[nodiscard]] int descriptor() const { return descriptor_; }
  /// Returns a path that leads to this very file, even if it has no name or has lost it.
  [[nodiscard]] std::string lasting_path() const { return "/proc/self/fd/" + std::to_string(descriptor_); }
  [[nodiscard]] const std::string& label() const { return label_; }
  [[nodiscard]] Bytes size() const { return stamp().size; }
  [[nodiscard]] FileStamp stamp() const;

  void read(Bytes offset, std::byte* target, Bytes bytes) const;
  void write(Bytes offset, const std::byte* source, Bytes bytes) const;

  /// From now on write() keeps a sum of this new file's contents. Before bytes are written a second time,
  /// forget() must see the old ones.
  void keep_checksum() { checksum_ = std::make_unique<std::atomic<std::uint64_t>>(0); }
  void forget(Bytes offset, const std::byte* old, Bytes bytes) const;
  /// Gives the first rank the sums of all that have written this file, and it alone checks them.
  void pool_checksum(const Ranks& ranks);
  /// Reads such a file, with `memory` for all threads, and throws unless it has what was written.
  void check_contents(int threads, Bytes memory, Cancellation cancellation) const;

  /// Reads only if no wait for the disk is needed, and says whether it did.
  bool read_cached(Bytes offset, std::byte* target, Bytes bytes) const;
  /// Starts to bring a range into the page cache.
  void prefetch(Bytes offset, Bytes bytes) const;

  /// Grows the file to `size` bytes that read as zeros, with disk space set aside where the file system can.
  void allocate(Bytes size) const;
  void truncate(Bytes size) const;
  /// Direct I/O, where the file system has it. Offsets, addresses and sizes must then be whole pages.
  void bypass_cache() const;
  void sync() const;

  [[noreturn]] void fail_with_errno(std::string_view action) const;

 private:
  int descriptor_;
  std::string label_;
  ErrorKind fault_;
  std::unique_ptr<std::atomic<std::uint64_t>> checksum_;
};

std::string read_string(const File& file, Bytes offset, Bytes bytes);
void write_string(const File& file, Bytes offset, std::string_view text);

/// Waits until the names in a folder have reached the disk.
void sync_folder(const std::filesystem::path& folder);

/// Returns the system's words for errno.
std::string last_system_error();

/// Tells whether writing to one name would replace the other's file, which need not exist yet.
bool same_file(const std::filesystem::path& a, const std::filesystem::path& b);

}  // namespace outcore
