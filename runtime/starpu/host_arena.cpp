#include "starpu/host_arena.hpp"

#include <algorithm>
#include <atomic>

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
      const auto end_of_piece = [&](Bytes offset) { return offset + cuda::rest_of_piece(data() + offset); };
      const Bytes first = std::max<Bytes>(end_of_piece(bytes.first) - cuda::pinned_piece, 0);
      const Bytes end = std::min(end_of_piece(bytes.end - 1), next == pinned_.end() ? size_ : next->first);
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
