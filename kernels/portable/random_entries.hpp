#pragma once

#include <cstring>

#include "kernels/portable/numbers.hpp"
#include "support/mix_bits.hpp"

namespace outcore {

/// Returns SplitMix64's state for an entry of a random matrix, which is at position 2³² · column + row.
OUTCORE_PORTABLE std::uint64_t random_state_at(std::uint64_t key, Index row, Index col) {
  return key + (static_cast<std::uint64_t>(col) << 32U | static_cast<std::uint64_t>(row)) * golden_ratio;
}

/// Returns a number that is uniform on [−1, 1).
OUTCORE_PORTABLE double uniform_from(std::uint64_t state) {
  const std::uint64_t bits = std::uint64_t{1} << 62U | mix_bits(state) >> 12U;  // This lies in [2, 4).
  double value = 0;
  memcpy(&value, &bits, sizeof value);
  return value - 3;
}

/// The real matrices gen:random, gen:symmetric and gen:spd, entry by entry.
struct RandomEntries {
  std::uint64_t key = 0;
  float diagonal_step = 0;  ///< Unless this is 0, diagonal entry i is i + 1 times this.
  bool is_symmetric = false;

  OUTCORE_PORTABLE double operator()(Index row, Index col) const {
    if (row == col && diagonal_step != 0) return diagonal_step * static_cast<double>(row + 1);
    const bool is_mirrored = is_symmetric && row < col;
    return uniform_from(random_state_at(key, is_mirrored ? col : row, is_mirrored ? row : col));
  }
};

}  // namespace outcore
