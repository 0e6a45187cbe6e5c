#include "checkpoint/folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <charconv>

#include "checkpoint/claims.hpp"
#include "support/checksum.hpp"

namespace outcore {
namespace {

namespace fs = std::filesystem;

constexpr Bytes largest_text = GiB;

fs::path name_of(const fs::path& folder, std::string_view kind) {
  return folder / fmt::format("outcore.{}", kind);
}

fs::path draft_of(const fs::path& file) { return file.string() + ".new"; }

File open_in_folder(const fs::path& path, int flags) {
  constexpr mode_t everyone = 0666;
  return {open(path.c_str(), flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, everyone), path.string(),
          ErrorKind::resources};
}

/// Returns whether Outcore wrote the file. A kill may have cut even the signature short.
bool is_own(const File& file, std::string_view kind) {
  const std::string signature = CheckpointFolder::signature(kind);
  return signature.starts_with(read_string(file, 0, std::min(file.size(), std::ssize(signature))));
}

File open_own_file(const fs::path& path, std::string_view kind) {
  File file = open_in_folder(path, O_RDWR | O_CREAT);
  if (file.descriptor() < 0) file.fail_with_errno("write");
  if (!is_own(file, kind)) {
    fail(ErrorKind::input,
         "{} is damaged, or Outcore did not write it: remove it, or name another folder in " OPTION(
             "checkpoint"),
         path.string());
  }
  return file;
}

/// Returns whether flock() has failed because the file system, as it is mounted, has no locks.
bool means_no_locks(int error) {
  constexpr int kernels_own_not_supported = 524;  // Some network file systems let this ENOTSUPP out.
  return error == ENOSYS || error == ENOLCK || error == EOPNOTSUPP || error == kernels_own_not_supported;
}

std::string first_line(std::string_view kind, int version, std::string_view text) {
  return fmt::format("{}{} {:016x}\n", CheckpointFolder::signature(kind), version,
                     checksum(std::as_bytes(std::span(text))));
}

}  // namespace

CheckpointFolder::CheckpointFolder(fs::path path, const Ranks& ranks) : path_(std::move(path)) {
  if (ranks.is_first()) {
    lock_ = std::shared_ptr<File>(new File(lock()), [](const File* file) {
      unlink(file->label().c_str());
      delete file;
    });
  }
  ranks.barrier();
  if (access(name_of(path_, "lock").c_str(), F_OK) != 0)
    fail(ErrorKind::usage, OPTION("checkpoint") " {} is not a folder that all ranks see", path_.string());
}

File CheckpointFolder::lock() {
  std::error_code error;
  if (fs::exists(path_, error) && !fs::is_directory(path_, error))
    fail(ErrorKind::usage, OPTION("checkpoint") " {} is not a folder", path_.string());
  fs::create_directories(path_, error);
  if (error)
    fail(ErrorKind::resources, "cannot create the checkpoint folder {}: {}", path_.string(), error.message());
  for (;;) {
    File file = open_own("lock");
    bool is_ours = flock(file.descriptor(), LOCK_EX | LOCK_NB) == 0;
    if (!is_ours && errno != EWOULDBLOCK) {
      if (!means_no_locks(errno)) file.fail_with_errno("lock");
      lacks_locks_ = true;
      is_ours = claim_on_this_machine(file, signature("lock"));
    }
    if (!is_ours) {
      fail(ErrorKind::resources,
           "another run is using the checkpoint folder {}: wait for it, or name another in " OPTION(
               "checkpoint"),
           path_.string());
    }
    // Its last owner may have removed it between our open() and our flock().
    struct stat status {};
    if (fstat(file.descriptor(), &status) != 0) file.fail_with_errno("lock");
    if (status.st_nlink > 0) return file;
  }
}

File CheckpointFolder::open_own(std::string_view kind) const {
  return open_own_file(name_of(path_, kind), kind);
}

std::optional<VersionedText> CheckpointFolder::read(std::string_view kind, int latest) const {
  const File file = open_in_folder(name_of(path_, kind), O_RDONLY);
  if (file.descriptor() < 0 && errno == ENOENT) return std::nullopt;
  if (file.descriptor() < 0) file.fail_with_errno("open");
  const std::string damaged = fmt::format("is damaged: {} does not match its checksum", file.label());
  if (file.size() > largest_text || !is_own(file, kind)) refuse(damaged);

  std::string text = read_string(file, 0, file.size());
  const std::size_t body = text.find('\n') + 1;
  int version = 0;
  std::from_chars(text.data() + std::min(signature(kind).size(), body), text.data() + body, version);
  if (version > latest)
    refuse(fmt::format("has format version {}, and this Outcore reads up to {}", version, latest));
  if (version < 1 || !text.starts_with(first_line(kind, version, std::string_view(text).substr(body))))
    refuse(damaged);
  return VersionedText{version, text.erase(0, body)};
}

void CheckpointFolder::commit(std::string_view kind, int version, const std::string& text) const {
  const fs::path target = name_of(path_, kind);
  const File draft = open_own_file(draft_of(target), kind);
  try {
    const std::string line = first_line(kind, version, text);
    draft.truncate(0);
    write_string(draft, 0, line);
    write_string(draft, std::ssize(line), text);
    draft.sync();
    if (rename(draft.label().c_str(), target.c_str()) != 0) draft.fail_with_errno("rename");
  } catch (const Error&) {
    unlink(draft.label().c_str());
    throw;
  }
  sync_folder(path_);
}

void CheckpointFolder::remove(std::string_view kind) const {
  for (const fs::path& path : {name_of(path_, kind), draft_of(name_of(path_, kind))}) {
    const File file = open_in_folder(path, O_RDONLY);
    if (file.descriptor() >= 0 && is_own(file, kind)) unlink(path.c_str());
  }
}

void CheckpointFolder::refuse(std::string_view fault) const {
  fail(ErrorKind::input,
       "the checkpoint in {} {}. To start over, remove the outcore.* files there, or name another folder "
       "in " OPTION("checkpoint"),
       path_.string(), fault);
}

}  // namespace outcore
