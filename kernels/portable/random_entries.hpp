#pragma once

#include <cstring>

#include "kernels/portable/numbers.hpp"

namespace outcore {

/// The real matrices gen:random, gen:symmetric and gen:spd, entry by entry. An entry is the output of
/// SplitMix64 at position 2³² · column + row, as in kernels/tile/random.cpp.
struct RandomEntries {
  std::uint64_t key = 0;
  float diagonal_step = 0;  ///< Unless this is 0, diagonal entry i is i + 1 times this.
  bool is_symmetric = false;

  OUTCORE_PORTABLE double operator()(Index row, Index col) const {
    if (row == col && diagonal_step != 0) return diagonal_step * static_cast<double>(row + 1);
    const bool is_mirrored = is_symmetric && row < col;
    const std::uint64_t position = static_cast<std::uint64_t>(is_mirrored ? row : col) << 32U |
                                   static_cast<std::uint64_t>(is_mirrored ? col : row);
    std::uint64_t x = key + position * 0x9e3779b97f4a7c15;
    x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27U)) * 0x94d049bb133111eb;
    x = std::uint64_t{1} << 62U | (x ^ (x >> 31U)) >> 12U;  // This is a double from 2 up to 4.
    double value = 0;
    memcpy(&value, &x, sizeof value);
    return value - 3;
  }
};

}  // namespace outcore
