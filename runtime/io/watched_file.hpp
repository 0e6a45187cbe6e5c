#pragma once

#include "support/file.hpp"

namespace outcore {

/// An input file that must not change while it is open.
class WatchedFile {
 public:
  explicit WatchedFile(const std::filesystem::path& path)
      : file_(File::open_input(path)), opened_(file_.stamp()) {}

  [[nodiscard]] const File& file() const { return file_; }

  /// Calls `reads`, and throws if the file has changed. A write changes the file's time before its data, so a
  /// check after the read vouches for what was read.
  template <class Reads>
  void guard(Reads reads) const {
    try {
      reads();
    } catch (const Error&) {
      check();
      throw;
    }
    check();
  }

 private:
  void check() const {
    const FileStamp now = file_.stamp();
    if (now == opened_) return;
    fail(ErrorKind::input, "{} changed after it was opened{}. Run again once nothing writes to it",
         file_.label(),
         now.size < opened_.size
             ? fmt::format(": it was truncated from {} bytes to {}", opened_.size, now.size)
             : "");
  }

  File file_;
  FileStamp opened_;
};

}  // namespace outcore
