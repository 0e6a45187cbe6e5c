#include "starpu/host_arena.hpp"

#include <sys/mman.h>

#include <algorithm>

#include "kernels/cuda/gpu.hpp"
#include "support/parallel.hpp"
#include "support/sizes.hpp"

namespace outcore {
namespace {

constexpr Bytes page = 4 * KiB;

}  // namespace

HostArena::HostArena(Bytes size) : size_(round_up(std::max<Bytes>(size, 1), page)) {
  void* const mapping = mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) {
    fail(ErrorKind::resources, "the system refused {} of host memory: lower --host-memory",
         format_bytes(size_));
  }
  memory_.reset(static_cast<std::byte*>(mapping), [size = size_](std::byte* data) { munmap(data, size); });
  madvise(mapping, size_, MADV_HUGEPAGE);
}

void HostArena::touch(int threads) const {
  constexpr Bytes chunk = 64 * MiB;
  parallel_for(ceil_div(size_, chunk), threads, [this](Index part) {
    const Bytes end = std::min(size_, (part + 1) * chunk);
    for (Bytes offset = part * chunk; offset < end; offset += page) data()[offset] = std::byte{};
  });
}

bool HostArena::pin() {
  pin_ = cuda::pin(data(), size_);
  return pin_ != nullptr;
}

}  // namespace outcore
