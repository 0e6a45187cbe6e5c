#include "io/formats/text_writer.hpp"

#include <cstdio>

namespace outcore {

TextWriter::TextWriter(const File* file) : file_(file) {
  if (const std::string_view suffix = file == nullptr ? "" : compression_suffix(file->label());
      !suffix.empty())
    compressor_.emplace(suffix, [this](std::string_view bytes) { emit(bytes); });
}

void TextWriter::write(std::string_view text) {
  constexpr Bytes piece = 16 * KiB;
  for (; !text.empty(); text.remove_prefix(std::min<std::size_t>(text.size(), piece))) {
    waiting_ += text.substr(0, piece);
    if (std::ssize(waiting_) >= piece) flush();
  }
}

void TextWriter::finish() {
  flush();
  if (compressor_) compressor_->finish();
}

void TextWriter::flush() {
  compressor_ ? compressor_->write(waiting_) : emit(waiting_);
  waiting_.clear();
}

void TextWriter::emit(std::string_view bytes) {
  if (file_ != nullptr) {
    write_string(*file_, written_, bytes);
  } else if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) < bytes.size() || std::fflush(stdout) != 0) {
    fail(ErrorKind::resources, "cannot write to standard output: {}", last_system_error());
  }
  written_ += std::ssize(bytes);
}

}  // namespace outcore
