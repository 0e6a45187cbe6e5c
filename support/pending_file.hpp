#pragma once

#include <filesystem>

#include "support/file.hpp"

namespace outcore {

/// An output that appears under its name whole or not at all. Until publish(), an earlier file of that name
/// is untouched, and readers that have it open keep its contents even afterwards.
class PendingFile {
 public:
  explicit PendingFile(const std::filesystem::path& path);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  [[nodiscard]] const File& file() const { return file_; }

  void publish();

  /// For a process that must end at once. A signal handler may call it.
  static void remove_temporary_names();

 private:
  File create(const std::filesystem::path& path);

  std::filesystem::path target_;
  std::filesystem::path temporary_;
  bool has_name_ = false;
  File file_;
};

}  // namespace outcore
