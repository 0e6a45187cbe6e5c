#include "io/held_space.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <cerrno>
#include <mutex>
#include <vector>

#include "support/checksum.hpp"
#include "support/parallel.hpp"

namespace outcore {

/// Stretches are only ever added at the file's end. One that is freed leaves a hole, which takes no space.
struct HeldSpace::SharedFile {
  File file;
  std::filesystem::path folder;
  pid_t process = getpid();
  Bytes end = 0;
};

namespace {

constexpr std::size_t most_unshared_files = 16;
constexpr Bytes page = 4 * KiB;
/// A file that has grown this long takes no more, so that it stays far below any file system's limit.
constexpr Bytes longest_shared_file = 256 * GiB;

std::mutex files_mutex;
std::vector<std::weak_ptr<HeldSpace::SharedFile>> open_files;

unsigned forks_so_far() {
  static std::atomic<unsigned> forks = 0;
  [[maybe_unused]] static const int once = pthread_atfork([] { ++forks; }, nullptr, nullptr);
  return forks;
}

std::shared_ptr<HeldSpace::SharedFile> file_to_share(const std::filesystem::path& folder) {
  std::erase_if(open_files, [](const auto& file) { return file.expired(); });
  if (open_files.size() < most_unshared_files) return nullptr;
  for (std::size_t newest = open_files.size(); newest-- > 0;) {
    auto shared = open_files[newest].lock();
    if (shared && shared->folder == folder && shared->process == getpid() &&
        shared->end < longest_shared_file)
      return shared;
  }
  return nullptr;
}

void extend(const File& file, Bytes offset, Bytes bytes, const std::string& name) {
  int status = 0;
  do {
    status = fallocate(file.descriptor(), 0, offset, bytes);
  } while (status != 0 && errno == EINTR);
  if (status != 0 && errno == EOPNOTSUPP) status = ftruncate(file.descriptor(), offset + bytes);
  if (status == 0) return;
  const std::string cause = last_system_error();
  file.truncate(offset);  // A failed allocation may have kept some blocks.
  fail(ErrorKind::resources, "cannot set aside {} bytes for {}: {}", bytes, name, cause);
}

}  // namespace

HeldSpace::HeldSpace(const std::filesystem::path& folder, Bytes bytes, const std::string& name)
    : label_(fmt::format("{} in {}", name, folder.string())),
      bytes_(std::max<Bytes>(bytes, 1)),
      forks_(forks_so_far()) {
  const std::lock_guard lock(files_mutex);
  shared_ = file_to_share(folder);
  if (shared_) {
    offset_ = shared_->end;
    extend(shared_->file, offset_, bytes_, label_);
  } else {
    const bool is_last_unshared = open_files.size() + 1 >= most_unshared_files;
    shared_ = std::make_shared<SharedFile>(SharedFile{
        File::create_unnamed(folder, is_last_unshared ? "the held results in " + folder.string() : label_),
        folder});
    shared_->file.allocate(bytes_);
    open_files.push_back(shared_);
  }
  shared_->end = round_up(offset_ + bytes_, page);
}

HeldSpace::~HeldSpace() {
  // After a fork, the other process may still read the stretch. Its space then returns with the file's.
  if (shared_.use_count() > 1 && forks_ == forks_so_far())
    fallocate(file().descriptor(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset_,
              round_up(bytes_, page));
}

const File& HeldSpace::file() const { return shared_->file; }

void HeldSpace::count(Bytes position, std::span<const std::byte> bytes) const {
  checksum_ += linear_checksum(bytes, position);
}

void HeldSpace::check_contents(const PassContext& pass) const {
  const Bytes step = std::clamp(pass.memory / pass.threads, 4 * KiB, MiB);
  std::atomic<std::uint64_t> found = 0;
  parallel_for(ceil_div(bytes_, step), pass.threads, [&](Index index) {
    pass.cancellation.check();
    const Bytes position = offset_ + index * step;
    const std::string piece = read_string(file(), position, std::min(step, bytes_ - index * step));
    found += linear_checksum(std::as_bytes(std::span(piece)), position);
  });
  if (found != checksum_)
    fail(ErrorKind::resources, "{} has a wrong checksum: the disk or the RAM is faulty", label_);
}

}  // namespace outcore
