#include "starpu/host_arena.hpp"

#include <algorithm>

#include "kernels/cuda/gpu.hpp"
#include "support/pages.hpp"
#include "support/parallel.hpp"
#include "support/sizes.hpp"

namespace outcore {
namespace {

constexpr Bytes page = 4 * KiB;

}  // namespace

HostArena::HostArena(Bytes size)
    : size_(round_up(std::max<Bytes>(size, 1), page)), memory_(map_pages(size_)) {}

void HostArena::touch(int threads) const {
  constexpr Bytes chunk = 64 * MiB;
  parallel_for(ceil_div(size_, chunk), threads, [this](Index part) {
    const Bytes end = std::min(size_, (part + 1) * chunk);
    for (Bytes offset = part * chunk; offset < end; offset += page) data()[offset] = std::byte{};
  });
}

void HostArena::pin() { pin_ = cuda::pin(data(), size_); }

}  // namespace outcore
