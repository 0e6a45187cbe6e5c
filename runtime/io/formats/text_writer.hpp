#pragma once

#include <optional>

#include "io/formats/compression.hpp"

namespace outcore {

/// Writes a text from its start to its end. The text is compressed if the file's name asks for that.
class TextWriter {
 public:
  /// Without a file, the text goes to the standard output.
  explicit TextWriter(const File* file);

  void write(std::string_view text);
  void finish();

 private:
  void flush();
  void emit(std::string_view bytes);

  const File* file_;
  Bytes written_ = 0;
  std::string waiting_;
  std::optional<Compressor> compressor_;
};

}  // namespace outcore
