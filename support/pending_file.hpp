#pragma once

#include <filesystem>

#include <vector>

#include "support/file.hpp"

namespace outcore {

/// An output that appears under its name whole or not at all. Until publish(), an earlier file of that name
/// is untouched, and readers that have it open keep its contents even afterwards.
class PendingFile {
 public:
  explicit PendingFile(const std::filesystem::path& path);
  /// Another process's, by its address(). It is for that process to publish, and for either to remove when a
  /// signal comes.
  PendingFile(const std::filesystem::path& path, const std::filesystem::path& address);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  [[nodiscard]] const File& file() const { return file_; }

  /// Returns the path by which other processes of this machine can open it, or after take_temporary_name()
  /// those of any machine.
  [[nodiscard]] std::filesystem::path address() const;
  void take_temporary_name();

  /// Gives all the files their names, or after an error none. Null ones are skipped.
  static void publish(std::vector<PendingFile*> files);

  /// Removes the temporary names of a process that must end at once. A signal handler may call it.
  static void remove_temporary_names();

 private:
  File create(const std::filesystem::path& path);
  void take_name(bool reversibly);
  void give_name_back() const;

  std::filesystem::path target_;
  std::filesystem::path temporary_;
  std::filesystem::path earlier_;  // The replaced file keeps this name while others may yet fail.
  bool replaces_ = false;
  bool has_name_ = false;
  File file_;
};

}  // namespace outcore
