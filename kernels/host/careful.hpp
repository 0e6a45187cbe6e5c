#pragma once

#include <vector>

#include "kernels/device.hpp"

// Stand-ins for BLAS routines, for the operands which those lack, or on which they lose accuracy or overflow.

namespace outcore::host {

/// Does Device::inner_products with the device's gemm.
void inner_products(Device& device, TileView a, TileView b, TileView c);

/// Tells whether a diagonal entry is so small or so large that its reciprocal, by which BLAS multiplies, is
/// out of the normal range.
bool has_extreme_pivot(TileView triangle);

/// Multiplies each column by the power of two that makes every subnormal number a normal one, unless the
/// column's entries are large, and says which columns it has lifted. That changes neither the L of an LU
/// factorization nor the choice of pivots.
std::vector<bool> lift_columns(TileView a);
void undo_lift_in_u(TileView a, const std::vector<bool>& is_lifted);

/// Does Device::trsm by dividing by each pivot.
void substitute_by_division(Device& device, Side side, Op op, TileView l, TileView b, Part part);

/// Device::gemm for operands in half precision, which it widens piece by piece for `device`'s own.
void gemm_of_halves(Device& device, Op op_a, Op op_b, Scalar alpha, TileView a, TileView b, Scalar beta,
                    TileView c);

}  // namespace outcore::host
