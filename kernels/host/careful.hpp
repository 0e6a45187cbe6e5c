#pragma once

#include "kernels/device.hpp"

// Stand-ins for BLAS routines, for the operands on which those lose accuracy or overflow.
namespace outcore::host {

/// Device::inner_products, from the device's gemm.
void inner_products(Device& device, TileView a, TileView b, TileView c);

/// Whether a diagonal entry is so small or so large that its reciprocal, by which BLAS multiplies, is out of
/// the normal range.
bool has_extreme_pivot(TileView triangle);

/// Multiplies a block by the power of two that makes every subnormal number a normal one, unless its entries
/// are large. That changes neither the L of its LU factorization nor the choice of pivots.
bool try_to_lift(TileView a);
void undo_lift_in_u(TileView a);

/// Device::trsm, which divides by each pivot.
void substitute_by_division(Device& device, Side side, Op op, TileView l, TileView b, Part part);

}  // namespace outcore::host
