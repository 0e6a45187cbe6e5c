#include "support/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "support/checksum.hpp"
#include "support/parallel.hpp"

namespace outcore {
namespace {

/// Makes one read or write. A file system may accept O_DIRECT and then refuse our alignment, as Lustre does
/// on pages of 64 KiB, so after that answer the file goes through the page cache for good.
template <class Transfer>
Bytes transfer_with_fallback(int descriptor, Transfer transfer) {
  const Bytes count = transfer();
  if (count >= 0 || errno != EINVAL) return count;
  fcntl(descriptor, F_SETFL, fcntl(descriptor, F_GETFL) & ~O_DIRECT);
  return transfer();
}

}  // namespace

std::string last_system_error() { return std::generic_category().message(errno); }

File File::open_input(const std::filesystem::path& path) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  File file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK), path.string(), ErrorKind::input);
  struct stat status {};
  if (file.descriptor_ < 0 || fstat(file.descriptor_, &status) != 0) file.fail_with_errno("open");
  if (!S_ISREG(status.st_mode)) {
    fail(ErrorKind::input, "cannot read {}: it is {}, and a matrix must be a regular file", path.string(),
         S_ISDIR(status.st_mode) ? "a folder" : "a pipe or a device");
  }
  return file;
}

File File::create_unnamed(const std::filesystem::path& directory, std::string label) {
  int descriptor = open(directory.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (descriptor < 0) {  // Some file systems, such as NFS, lack O_TMPFILE.
    std::string name = directory / ".outcore-XXXXXX";
    descriptor = mkostemp(name.data(), O_CLOEXEC);
    if (descriptor >= 0) unlink(name.c_str());
  }
  File file(descriptor, std::move(label), ErrorKind::resources);
  if (descriptor < 0) file.fail_with_errno("create");
  return file;
}

File::File(int descriptor, std::string label, ErrorKind fault)
    : descriptor_(descriptor), label_(std::move(label)), fault_(fault) {}

File::File(File&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)),
      label_(std::move(other.label_)),
      fault_(other.fault_),
      checksum_(std::move(other.checksum_)) {}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

FileStamp File::stamp() const {
  struct stat status {};
  if (fstat(descriptor_, &status) != 0) fail_with_errno("examine");
  return {status.st_size, status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
}

void File::read(Bytes offset, std::byte* target, Bytes bytes) const {
  for (Bytes done = 0; done < bytes;) {
    const Bytes count = transfer_with_fallback(
        descriptor_, [&] { return pread(descriptor_, target + done, bytes - done, offset + done); });
    if (count == 0) {
      fail(fault_, "{} is truncated: expected at least {} bytes, found {}", label_, offset + bytes, size());
    }
    if (count < 0 && errno != EINTR) fail_with_errno("read");
    done += std::max<Bytes>(count, 0);
  }
}

void File::write(Bytes offset, const std::byte* source, Bytes bytes) const {
  if (checksum_) *checksum_ += linear_checksum(std::span(source, bytes), offset);
  for (Bytes done = 0; done < bytes;) {
    const Bytes count = transfer_with_fallback(
        descriptor_, [&] { return pwrite(descriptor_, source + done, bytes - done, offset + done); });
    if (count < 0 && errno != EINTR) fail_with_errno("write");
    done += std::max<Bytes>(count, 0);
  }
}

void File::forget(Bytes offset, const std::byte* old, Bytes bytes) const {
  if (checksum_) *checksum_ -= linear_checksum(std::span(old, bytes), offset);
}

void File::pool_checksum(const Ranks& ranks) {
  *checksum_ = ranks.sum(*checksum_);
  if (!ranks.is_first()) checksum_.reset();
}

void File::check_contents(int threads, Bytes memory, Cancellation cancellation) const {
  if (!checksum_) return;
  const Bytes total = size();
  const Bytes step = std::clamp(memory / threads, 4 * KiB, MiB);
  std::atomic<std::uint64_t> found = 0;
  parallel_for(ceil_div(total, step), threads, [&](Index index) {
    cancellation.check();
    const std::string piece = read_string(*this, index * step, std::min(step, total - index * step));
    found += linear_checksum(std::as_bytes(std::span(piece)), index * step);
  });
  if (found != *checksum_) fail(fault_, "{} has a wrong checksum: the disk or the RAM is faulty", label_);
}

bool File::read_cached(Bytes offset, std::byte* target, Bytes bytes) const {
  const iovec range{target, static_cast<std::size_t>(bytes)};
  return preadv2(descriptor_, &range, 1, offset, RWF_NOWAIT) == bytes;
}

void File::prefetch(Bytes offset, Bytes bytes) const {
  posix_fadvise(descriptor_, offset, bytes, POSIX_FADV_WILLNEED);
}

void File::allocate(Bytes size) const {
  // Asking first spares other users of the disk a failed allocation, which fills it for a moment.
  struct statvfs disk {};
  if (fstatvfs(descriptor_, &disk) == 0 && disk.f_blocks > 0) {
    if (const auto free = static_cast<Bytes>(disk.f_bavail * disk.f_frsize); free < size) {
      fail(ErrorKind::resources, "no space for {}: it needs {} ({} bytes), and the disk has {} free", label_,
           format_bytes(size), size, format_bytes(free));
    }
  }
  int status = 0;
  do {
    status = fallocate(descriptor_, 0, 0, size);
  } while (status != 0 && errno == EINTR);
  if (status != 0 && errno == EOPNOTSUPP) status = ftruncate(descriptor_, size);
  if (status != 0) fail_with_errno(fmt::format("set aside {} bytes for", size));
}

void File::truncate(Bytes size) const {
  if (ftruncate(descriptor_, size) != 0) fail_with_errno("write");
}

void File::bypass_cache() const { fcntl(descriptor_, F_SETFL, fcntl(descriptor_, F_GETFL) | O_DIRECT); }

void File::sync() const {
  if (fdatasync(descriptor_) != 0) fail_with_errno("write");
}

void File::fail_with_errno(std::string_view action) const {
  const int code = errno;
  const char* const hint = code == EFBIG ? " (see `ulimit -f`, and the file system's largest file)" : "";
  const bool resources = code == EMFILE || code == ENFILE || code == ENOMEM;
  fail(resources ? ErrorKind::resources : fault_, "cannot {} {}: {}{}", action, label_, last_system_error(),
       hint);
}

std::string read_string(const File& file, Bytes offset, Bytes bytes) {
  std::string text(bytes, '\0');
  file.read(offset, reinterpret_cast<std::byte*>(text.data()), bytes);
  return text;
}

void write_string(const File& file, Bytes offset, std::string_view text) {
  file.write(offset, reinterpret_cast<const std::byte*>(text.data()), std::ssize(text));
}

void sync_folder(const std::filesystem::path& folder) {
  const File names(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), folder.string(),
                   ErrorKind::resources);
  // Some file systems have nothing to do, and say so with EINVAL.
  if (names.descriptor() < 0 || (fsync(names.descriptor()) != 0 && errno != EINVAL))
    names.fail_with_errno("write");
}

bool same_file(const std::filesystem::path& a, const std::filesystem::path& b) {
  std::error_code error;
  const auto resolved = [&](const std::filesystem::path& path) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  };
  return !std::filesystem::is_other(a, error) && resolved(a) == resolved(b) && !error;
}

}  // namespace outcore
