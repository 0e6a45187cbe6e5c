#include "execute/host_arena.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "kernels/cuda/gpu.hpp"
#include "support/pages.hpp"
#include "support/parallel.hpp"

namespace outcore {
namespace {

constexpr Bytes page = 4 * KiB;
/// OpenBLAS's complex gemv reads one entry past a strided vector, which for a tile's row is a column past the
/// tile. These bytes follow the last tile, and take no RAM.
constexpr Bytes margin = MiB;

/// Memory of several pieces begins at a multiple of a piece, which is where cuda::copy_runs() cuts.
std::shared_ptr<std::byte> map_pieces(Bytes size) {
  if (size <= cuda::pinned_piece) return map_pages(size + margin);
  std::shared_ptr<std::byte> mapping = map_pages(size + margin + cuda::pinned_piece);
  return {mapping, mapping.get() + cuda::rest_of_piece(mapping.get())};
}

}  // namespace

HostArena::HostArena(Bytes size)
    : size_(round_up(std::max<Bytes>(size, 1), page)), memory_(map_pieces(size_)) {
  // A huge page that reached into the margin would take up to 2 MiB of RAM that no budget counts. The system
  // forms no huge page across a page that is marked like this one.
  madvise(data() + round_up(size_, getpagesize()), getpagesize(), MADV_NOHUGEPAGE);
}

void HostArena::touch(Range bytes, int threads) const {
  constexpr Bytes step = 8 * MiB;
  bytes = bytes.within({0, size_});
  parallel_for(ceil_div(bytes.size(), step), threads, [&](Index part) {
    const Bytes first = bytes.first + part * step;
    for (Bytes offset = first; offset < std::min(bytes.end, first + step); offset += page)
      std::atomic_ref(reinterpret_cast<unsigned char&>(data()[offset]))
          .fetch_or(0, std::memory_order_relaxed);
  });
}

void HostArena::pin(Range bytes, const std::function<void(Range)>& use) {
  for (bytes = bytes.within({0, size_}); bytes.size() > 0;) {
    std::unique_lock lock(mutex_);
    auto next = pinned_.upper_bound(bytes.first);
    if (next == pinned_.begin() || std::prev(next)->second.end <= bytes.first) {
      const Bytes first = bytes.first / cuda::pinned_piece * cuda::pinned_piece;
      const Bytes end =
          std::min(round_up(bytes.end, cuda::pinned_piece), next == pinned_.end() ? size_ : next->first);
      pinned_[first] = {end, cuda::pin(data() + first, end - first)};
    }
    const Bytes end = std::min(bytes.end, std::prev(next)->second.end);
    lock.unlock();
    use({std::exchange(bytes.first, end), end});
  }
}

bool HostArena::has_pins() const {
  const std::lock_guard lock(mutex_);
  return !pinned_.empty();
}

bool HostArena::was_refused() const {
  const std::lock_guard lock(mutex_);
  return std::any_of(pinned_.begin(), pinned_.end(), [](const auto& part) { return !part.second.pin; });
}

}  // namespace outcore
