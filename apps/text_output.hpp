#pragma once

#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>

#include "support/pending_file.hpp"

namespace outcore::cli {

/// A report or a trace. A file appears whole once it is published; a device or pipe, such as /dev/stdout, is
/// written through.
class TextOutput {
 public:
  explicit TextOutput(const std::filesystem::path& path);

  void append(std::string_view text);
  /// Hands all text to the system; a full disk shows here at the latest.
  void flush();
  /// Flushes, and gives the file that is to be published, if it is one.
  PendingFile* finish();

 private:
  std::filesystem::path path_;
  std::optional<PendingFile> pending_;
  std::ofstream stream_;
  std::string buffer_;
  Bytes written_ = 0;
};

}  // namespace outcore::cli
