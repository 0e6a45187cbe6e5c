#pragma once

#include "kernels/tile/tile_view.hpp"
#include "support/fail.hpp"

namespace outcore {

/// Below this magnitude a number has fewer digits than its type.
constexpr double least_normal_of(DType dtype) { return is_double_precision(dtype) ? 0x1p-1022 : 0x1p-126; }

/// The largest real or imaginary part in a block, in magnitude. NaN is passed over.
double largest_part_in(TileView a);

/// Tells whether a holds neither NaN nor Inf.
bool all_finite(TileView a);

/// Returns the end of a message about an overflow, which has just advised scaling.
constexpr std::string_view or_more_range(DType dtype) {
  return is_double_precision(dtype) ? "" : ", or use a " OPTION("dtype") " of double precision";
}

}  // namespace outcore
