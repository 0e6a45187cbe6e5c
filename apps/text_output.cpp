#include "apps/text_output.hpp"

namespace outcore::cli {

TextOutput::TextOutput(const std::filesystem::path& path) : path_(path) {
  std::error_code error;
  const bool is_descriptor = path.parent_path() == "/dev" || path.parent_path() == "/dev/fd";
  if (!is_descriptor && !std::filesystem::is_other(path, error)) {
    pending_.emplace(path);
    return;
  }
  stream_.open(path, std::ios::app);
  if (!stream_) fail(ErrorKind::resources, "cannot open {}: {}", path.string(), last_system_error());
}

void TextOutput::append(std::string_view text) {
  buffer_ += text;
  if (std::ssize(buffer_) >= 16 * KiB) flush();
}

void TextOutput::flush() {
  if (pending_) {
    pending_->file().write(written_, reinterpret_cast<const std::byte*>(buffer_.data()), std::ssize(buffer_));
  } else if (!(stream_ << buffer_ << std::flush)) {
    fail(ErrorKind::resources, "cannot write {}: {}", path_.string(), last_system_error());
  }
  written_ += std::ssize(buffer_);
  buffer_.clear();
}

void TextOutput::finish() {
  flush();
  if (pending_) pending_->publish();
}

}  // namespace outcore::cli
