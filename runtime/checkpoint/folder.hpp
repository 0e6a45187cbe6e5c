#pragma once

#include <optional>
#include <string>

#include "support/file.hpp"

namespace outcore {

struct VersionedText {
  int version = 1;
  std::string text;
};

/// A checkpoint folder, created if need be, that no other run can have while this lives.
class CheckpointFolder {
 public:
  /// The first of several ranks takes the folder for them all.
  explicit CheckpointFolder(std::filesystem::path path, const Ranks& ranks = Ranks::alone());
  CheckpointFolder(const CheckpointFolder&) = delete;
  CheckpointFolder& operator=(const CheckpointFolder&) = delete;
  ~CheckpointFolder() = default;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// If its file system has no locks, only the runs on this machine are kept out of the folder.
  [[nodiscard]] bool lacks_locks() const { return lacks_locks_; }

  /// Opens outcore.`kind`, or creates it. Refuses a file of that name that Outcore did not write.
  [[nodiscard]] File open_own(std::string_view kind) const;
  /// Returns the words with which outcore.`kind` starts.
  static std::string signature(std::string_view kind) { return fmt::format("outcore {} ", kind); }

  /// The text that commit() left in outcore.`kind`, if it has. Throws if that is damaged.
  [[nodiscard]] std::optional<VersionedText> read(std::string_view kind, int latest) const;
  /// Replaces the text. After a crash at any moment, read() finds the old one or the new one.
  void commit(std::string_view kind, int version, const std::string& text) const;
  /// Leaves alone a file that Outcore did not write.
  void remove(std::string_view kind) const;

  /// Throws an input error that says how to start over.
  [[noreturn]] void refuse(std::string_view fault) const;

 private:
  [[nodiscard]] File lock();

  std::filesystem::path path_;
  bool lacks_locks_ = false;
  std::shared_ptr<const File> lock_;  // Its end removes the lock's file.
};

}  // namespace outcore
