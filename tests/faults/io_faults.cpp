// Faults of the disk, for LD_PRELOAD.
//   IO_FAULT_PATH   the file or folder whose calls are counted, as an absolute path without links
//   IO_FAULT_CALLS  which of "read write allocate sync link rename" are counted; by default, all
//   IO_FAULT_AT     the call to hit, counted from 1
//   IO_FAULT        an errno number for that call and all later ones; "flip" for one bit of its data;
//                   "stop" or "kill" for that signal just before it
//   IO_FAULT_ONCE   if set, later calls do not get the errno
//   IO_FAULT_LOG    a file that gets a line for each counted call

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <memory>
#include <string>

namespace {

namespace fs = std::filesystem;

enum class Fault { none, error, flip };

std::string setting(const char* name, const char* otherwise = "") {
  const char* const value = std::getenv(name);
  return value == nullptr ? otherwise : value;
}

/// A file without a name is FOLDER/#INODE.
fs::path path_of(int descriptor) {
  std::error_code unknown;
  return fs::read_symlink("/proc/self/fd/" + std::to_string(descriptor), unknown);
}

fs::path path_of(int folder, const char* name) {
  std::error_code unknown;
  return fs::weakly_canonical((folder == AT_FDCWD ? fs::current_path() : path_of(folder)) / name, unknown);
}

bool is_counted(const char* call, const fs::path& path) {
  const std::string watched = setting("IO_FAULT_PATH");
  return !watched.empty() && (path.string() + "/").starts_with(watched + "/") &&
         setting("IO_FAULT_CALLS", call).find(call) != std::string::npos;
}

/// Sets errno along with Fault::error.
Fault fault_of(const char* call, const fs::path& path) {
  static std::atomic<long> calls = 0;
  if (!is_counted(call, path)) return Fault::none;
  const long number = ++calls;
  if (const std::string log = setting("IO_FAULT_LOG"); !log.empty())
    std::ofstream(log, std::ios::app) << call << '\n';

  const long target = std::stol(setting("IO_FAULT_AT", "0"));
  if (target == 0 || number < target) return Fault::none;
  const std::string fault = setting("IO_FAULT");
  const int code = std::atoi(fault.c_str());
  if (number > target && (code == 0 || !setting("IO_FAULT_ONCE").empty())) return Fault::none;
  if (fault == "flip") return Fault::flip;
  if (code == 0) {
    std::raise(fault == "stop" ? SIGSTOP : SIGKILL);
    return Fault::none;
  }
  errno = code;
  return Fault::error;
}

/// Near the middle, and in the top bytes of a double, so that it would show in a result.
void flip_bit(void* data, ssize_t size) {
  if (size > 0) static_cast<unsigned char*>(data)[std::min(size / 2 | 6, size - 1)] ^= 8U;
}

template <typename Function>
Function* original(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

ssize_t pread(int descriptor, void* data, size_t size, off_t offset) {
  const iovec range{data, size};
  return preadv2(descriptor, &range, 1, offset, 0);
}

ssize_t preadv2(int descriptor, const iovec* ranges, int count, off_t offset, int flags) {
  const Fault fault = fault_of("read", path_of(descriptor));
  if (fault == Fault::error) return -1;
  const ssize_t size = original<decltype(preadv2)>("preadv2")(descriptor, ranges, count, offset, flags);
  if (fault == Fault::flip) flip_bit(ranges->iov_base, std::min<ssize_t>(size, ranges->iov_len));
  return size;
}

ssize_t pwrite(int descriptor, const void* data, size_t size, off_t offset) {
  const auto write = original<decltype(pwrite)>("pwrite");
  const Fault fault = fault_of("write", path_of(descriptor));
  if (fault == Fault::error) return -1;
  if (fault == Fault::none) return write(descriptor, data, size, offset);
  constexpr size_t page = 4096;  // for O_DIRECT
  const std::shared_ptr<void> copy(std::aligned_alloc(page, (size / page + 1) * page), std::free);
  flip_bit(std::memcpy(copy.get(), data, size), size);
  return write(descriptor, copy.get(), size, offset);
}

int fallocate(int descriptor, int mode, off_t offset, off_t size) {
  if (fault_of("allocate", path_of(descriptor)) == Fault::error) return -1;
  return original<decltype(fallocate)>("fallocate")(descriptor, mode, offset, size);
}

int fsync(int descriptor) {
  if (fault_of("sync", path_of(descriptor)) == Fault::error) return -1;
  return original<decltype(fsync)>("fsync")(descriptor);
}

int fdatasync(int descriptor) { return fsync(descriptor); }

int linkat(int from_folder, const char* from, int folder, const char* name, int flags) noexcept {
  if (fault_of("link", path_of(folder, name)) == Fault::error) return -1;
  return original<decltype(linkat)>("linkat")(from_folder, from, folder, name, flags);
}

int renameat2(int from_folder, const char* from, int folder, const char* name, unsigned flags) noexcept {
  if (fault_of("rename", path_of(folder, name)) == Fault::error) return -1;
  return original<decltype(renameat2)>("renameat2")(from_folder, from, folder, name, flags);
}

int rename(const char* from, const char* name) noexcept {
  return renameat2(AT_FDCWD, from, AT_FDCWD, name, 0);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
