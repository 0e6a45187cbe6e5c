#include "api/holdings.hpp"

namespace outcore {

void Holdings::add(const std::shared_ptr<HeldMatrix>& matrix) {
  std::erase_if(matrices_, [](const auto& held) { return held.expired(); });
  matrices_.emplace(matrices_.begin(), matrix);
}

Bytes Holdings::fit(Bytes most, bool dry_run, const Allowance& allowance) {
  Bytes kept = 0;
  for (const auto& held : matrices_) {
    const auto matrix = held.lock();
    if (!matrix) continue;
    if (kept + matrix->bytes_in_memory() <= most) {
      kept += matrix->bytes_in_memory();
    } else if (!dry_run || !matrix->is_open()) {
      matrix->spill(allowance);
    }
  }
  return kept;
}

}  // namespace outcore
