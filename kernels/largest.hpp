#pragma once

#include "kernels/tile_view.hpp"

namespace outcore {

/// Below this magnitude a number has fewer digits than its type.
constexpr double least_normal_of(DType dtype) { return is_double_precision(dtype) ? 0x1p-1022 : 0x1p-126; }

/// The largest real or imaginary part in a block, in magnitude. NaN is passed over.
double largest_part_in(TileView a);

}  // namespace outcore
