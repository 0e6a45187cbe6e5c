// The habits of clusters' file systems, for LD_PRELOAD.
//   FLOCK_ERRNO       flock() fails with this errno number
//   DIRECT_ALIGNMENT  direct reads and writes fail with EINVAL unless they are aligned to this many bytes
//   DIRECT_LOG        a file that gets a line for each such failure

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <fstream>

namespace {

template <typename Function>
Function* original(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

/// Sets errno if it returns true.
bool is_refused(int descriptor, std::uintptr_t address, size_t size, off_t offset) {
  const char* const alignment = std::getenv("DIRECT_ALIGNMENT");
  if (alignment == nullptr || (fcntl(descriptor, F_GETFL) & O_DIRECT) == 0) return false;
  if ((address | size | offset) % std::atol(alignment) == 0) return false;
  if (const char* const log = std::getenv("DIRECT_LOG")) std::ofstream(log, std::ios::app) << "refused\n";
  errno = EINVAL;
  return true;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

int flock(int descriptor, int operation) noexcept {
  const char* const error = std::getenv("FLOCK_ERRNO");
  if (error == nullptr) return original<int(int, int)>("flock")(descriptor, operation);
  errno = std::atoi(error);
  return -1;
}

ssize_t pread(int descriptor, void* data, size_t size, off_t offset) {
  if (is_refused(descriptor, reinterpret_cast<std::uintptr_t>(data), size, offset)) return -1;
  return original<ssize_t(int, void*, size_t, off_t)>("pread")(descriptor, data, size, offset);
}

ssize_t pwrite(int descriptor, const void* data, size_t size, off_t offset) {
  if (is_refused(descriptor, reinterpret_cast<std::uintptr_t>(data), size, offset)) return -1;
  return original<ssize_t(int, const void*, size_t, off_t)>("pwrite")(descriptor, data, size, offset);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
