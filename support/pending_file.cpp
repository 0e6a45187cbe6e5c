#include "support/pending_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <random>

namespace outcore {
namespace {

namespace fs = std::filesystem;

/// A symbolic link stays, and the file that it names is replaced.
fs::path follow_links(fs::path path) {
  std::error_code error;
  for (int hops = 0; hops < 40 && fs::is_symlink(path, error); ++hops) {
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return path.has_parent_path() ? path : "." / path;
}

fs::path temporary_name_beside(const fs::path& target) {
  std::random_device random;
  return target.parent_path() / fmt::format(".outcore-{:08x}{:08x}.partial", random(), random());
}

/// Gives an unnamed file a name that is not taken, or returns false with errno set.
bool link_to(const fs::path& name, const File& file) {
  return linkat(AT_FDCWD, file.lasting_path().c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

// The table is lock-free, since a signal handler reads it. A run has fewer files than this.
std::array<std::atomic<const char*>, 16> temporary_names;

void replace_temporary_name(const char* from, const char* to) {
  for (std::atomic<const char*>& slot : temporary_names) {
    if (const char* expected = from; slot.compare_exchange_strong(expected, to)) return;
  }
}

}  // namespace

void PendingFile::remove_temporary_names() {
  for (const char* const name : temporary_names) {
    if (name != nullptr) unlink(name);
  }
}

PendingFile::PendingFile(const fs::path& path)
    : target_(follow_links(path)), temporary_(temporary_name_beside(target_)), file_(create(path)) {
  replace_temporary_name(nullptr, temporary_.c_str());
}

PendingFile::PendingFile(const fs::path& path, const fs::path& address)
    : temporary_(address),
      file_(open(address.c_str(), O_RDWR | O_CLOEXEC), path.string(), ErrorKind::resources) {
  if (file_.descriptor() < 0) file_.fail_with_errno("open");
  replace_temporary_name(nullptr, temporary_.c_str());
}

fs::path PendingFile::address() const {
  if (has_name_) return fs::absolute(temporary_);
  return fmt::format("/proc/{}/fd/{}", getpid(), file_.descriptor());
}

File PendingFile::create(const fs::path& path) {
  struct stat earlier {};
  const bool replaces = stat(target_.c_str(), &earlier) == 0;
  if (replaces && !S_ISREG(earlier.st_mode)) {
    fail(ErrorKind::usage, "cannot write {}: it exists and is not a regular file", path.string());
  }
  if (replaces ? access(target_.c_str(), W_OK) != 0 : errno != ENOENT) {
    fail(ErrorKind::resources, "cannot write {}: {}", path.string(), last_system_error());
  }

  // Where it can, the file gets its temporary name only at the end, so that even a kill leaves nothing.
  constexpr mode_t everyone = 0666;
  int descriptor = -1;
  if (access("/proc/self/fd", X_OK) == 0) {
    descriptor = open(target_.parent_path().c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, everyone);
  }
  if (descriptor < 0) {
    descriptor = open(temporary_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, everyone);
    has_name_ = descriptor >= 0;
  }
  if (descriptor < 0) {
    const ErrorKind kind = errno == ENOENT ? ErrorKind::usage : ErrorKind::resources;
    fail(kind, "cannot create {}: {}", path.string(),
         errno == ENOENT ? "its folder does not exist" : last_system_error());
  }
  if (replaces) fchmod(descriptor, earlier.st_mode & ALLPERMS);
  return {descriptor, path.string(), ErrorKind::resources};
}

PendingFile::~PendingFile() {
  if (has_name_) unlink(temporary_.c_str());
  if (!earlier_.empty()) unlink(earlier_.c_str());
  replace_temporary_name(temporary_.c_str(), nullptr);
}

void PendingFile::publish(std::vector<PendingFile*> files) {
  std::erase(files, nullptr);
  for (PendingFile* const pending : files) {
    // A crash must not trade an earlier file for one that never reached the disk. A file system without
    // unnamed files is usually remote, and reports a full disk only now.
    pending->replaces_ = access(pending->target_.c_str(), F_OK) == 0;
    if (pending->has_name_ || pending->replaces_) pending->file_.sync();
  }
  auto next = files.begin();
  try {
    for (; next != files.end(); ++next) (*next)->take_name(next + 1 != files.end());
  } catch (const Error&) {
    std::for_each(files.begin(), next, [](const PendingFile* pending) { pending->give_name_back(); });
    throw;
  }
}

void PendingFile::take_temporary_name() {
  if (has_name_) return;
  if (!link_to(temporary_, file_)) file_.fail_with_errno("name");
  has_name_ = true;
}

void PendingFile::take_name(bool reversibly) {
  // A new file takes its name in one step, so that no kill can leave a temporary one.
  if (!has_name_ && !replaces_) {
    if (link_to(target_, file_)) return;
    if (errno != EEXIST) file_.fail_with_errno("name");
  }
  take_temporary_name();
  if (replaces_ && reversibly) {
    earlier_ = temporary_name_beside(target_);
    // A file system that has no links cannot undo the step.
    if (linkat(AT_FDCWD, target_.c_str(), AT_FDCWD, earlier_.c_str(), 0) != 0 && errno != EPERM &&
        errno != EOPNOTSUPP) {
      file_.fail_with_errno("name");
    }
  }
  if (rename(temporary_.c_str(), target_.c_str()) != 0) file_.fail_with_errno("name");
  has_name_ = false;
}

void PendingFile::give_name_back() const {
  if (replaces_) {
    rename(earlier_.c_str(), target_.c_str());
  } else {
    unlink(target_.c_str());
  }
}

}  // namespace outcore
