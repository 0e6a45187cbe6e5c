#pragma once

#include <vector>

#include "kernels/device.hpp"

// Stand-ins for BLAS routines, for the operands on which those lose accuracy or overflow.
namespace outcore::host {

/// Device::inner_products, from the device's gemm.
void inner_products(Device& device, TileView a, TileView b, TileView c);

/// Whether a diagonal entry is so small or so large that its reciprocal, by which BLAS multiplies, is out of
/// the normal range.
bool has_extreme_pivot(TileView triangle);

/// Multiplies each column by the power of two that makes every subnormal number a normal one, unless the
/// column's entries are large, and says which columns it has lifted. That changes neither the L of an LU
/// factorization nor the choice of pivots.
std::vector<bool> lift_columns(TileView a);
void undo_lift_in_u(TileView a, const std::vector<bool>& is_lifted);

/// Device::trsm, which divides by each pivot.
void substitute_by_division(Device& device, Side side, Op op, TileView l, TileView b, Part part);

}  // namespace outcore::host
