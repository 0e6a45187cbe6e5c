#pragma once

#include <algorithm>

#include "outcore/types.hpp"

namespace outcore {

constexpr Index ceil_div(Index a, Index b) { return a / b + (a % b == 0 ? 0 : 1); }

constexpr Index round_up(Index value, Index step) { return ceil_div(value, step) * step; }

/// The smallest step that covers `extent` in as few steps as `limit` does; at least 1.
constexpr Index even_step(Index extent, Index limit) {
  return extent <= 1 ? 1 : ceil_div(extent, ceil_div(extent, std::max<Index>(limit, 1)));
}

}  // namespace outcore
