#include "support/shared_file.hpp"

#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

namespace outcore {
namespace {

namespace fs = std::filesystem;

/// Returns the file's identity, which is empty if this process cannot write it.
std::string identity_at(const fs::path& address) {
  struct stat status {};
  if (access(address.c_str(), W_OK) != 0 || stat(address.c_str(), &status) != 0) return {};
  return fmt::format("{} {}", status.st_dev, status.st_ino);
}

/// An NFS client may write back a whole page for a few bytes of it.
bool is_on_nfs(const File& file) {
  struct statfs info {};
  return fstatfs(file.descriptor(), &info) == 0 && info.f_type == NFS_SUPER_MAGIC;
}

}  // namespace

bool can_share(const Ranks& ranks, const fs::path& path) {
  if (ranks.has_one_node()) return true;
  std::optional<PendingFile> probe;
  std::string address;
  try {
    if (ranks.is_first()) probe.emplace(path).take_temporary_name();
    if (probe && !is_on_nfs(probe->file())) address = probe->address();
  } catch (const Error&) {  // If it matters, creating the real file will fail too.
  }
  return !ranks.any(identity_at(ranks.from_first(address)).empty());
}

std::unique_ptr<PendingFile> create_shared(const Ranks& ranks, const fs::path& path) {
  std::unique_ptr<PendingFile> own = ranks.is_first() ? std::make_unique<PendingFile>(path) : nullptr;
  if (ranks.count() == 1) return own;
  const auto address = [&] { return ranks.from_first(own ? own->address().string() : ""); };
  // A file without a name vanishes however the ranks end.
  const std::string seen = identity_at(address());
  if (ranks.any(seen != ranks.from_first(seen) || !ranks.has_one_node()) && own) own->take_temporary_name();
  const std::string agreed = address();
  if (!own) own = std::make_unique<PendingFile>(path, agreed);
  ranks.barrier();
  return own;
}

}  // namespace outcore
