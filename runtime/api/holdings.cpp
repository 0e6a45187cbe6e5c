#include "api/holdings.hpp"

#include <utility>

namespace outcore {

void Holdings::add(const std::shared_ptr<HeldMatrix>& matrix) {
  if (unfitted_ == 0 && in_memory_.size() >= next_sweep_) {
    in_memory_.remove_if([](const auto& held) { return held.expired(); });
    next_sweep_ = 2 * in_memory_.size();
  }
  matrix->count_in(bytes_in_memory_);
  in_memory_.push_back(matrix);
  ++unfitted_;
}

Bytes Holdings::fit(Bytes most, bool dry_run, const Allowance& allowance) {
  // A new result that cannot stay in RAM anyway should not push the older ones out.
  Bytes room = most;
  auto newest = in_memory_.rbegin();
  for (std::size_t left = std::exchange(unfitted_, 0); left > 0; --left, ++newest) {
    const auto matrix = newest->lock();
    if (!matrix || matrix->is_open()) continue;
    if (matrix->bytes_in_memory() > room) matrix->spill(allowance);
    room -= matrix->bytes_in_memory();
  }

  Bytes kept = *bytes_in_memory_;
  for (auto oldest = in_memory_.begin(); oldest != in_memory_.end() && kept > most;) {
    const auto matrix = oldest->lock();
    kept -= matrix ? matrix->bytes_in_memory() : 0;
    if (matrix && dry_run && matrix->is_open()) {
      ++oldest;
      continue;
    }
    if (matrix) matrix->spill(allowance);
    oldest = in_memory_.erase(oldest);
  }
  // Another thread may have ended a result since the total was read.
  return std::min(kept, most);
}

}  // namespace outcore
