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
    write_string(pending_->file(), written_, buffer_);
  } else if (!(stream_ << buffer_ << std::flush)) {
    fail(ErrorKind::resources, "cannot write {}: {}", path_.string(), last_system_error());
  }
  written_ += std::ssize(buffer_);
  buffer_.clear();
}

PendingFile* TextOutput::finish() {
  flush();
  return pending_ ? &*pending_ : nullptr;
}

}  // namespace outcore::cli
