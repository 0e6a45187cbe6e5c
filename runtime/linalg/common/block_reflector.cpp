#include "linalg/common/block_reflector.hpp"

#include "kernels/arithmetic.hpp"
#include "support/sizes.hpp"

namespace outcore {

// The diagonal of VᴴV is set explicitly, since a zero reflector would make it zero.
void form_gram(Device& device, TileView v, TileView l) {
  device.inner_products(v, v, l);
  device.fill(1, l.diagonals(1));
}

void reflect_block(Blas& device, Op op, TileView v, TileView l, TileView c, TileView work) {
  device.inner_products(v, c, work);
  Trsm{.op = adjoint_of(op)}(device, l, work);
  device.gemm(Op::none, Op::none, -1, v, work, 1, c);
}

// The columns are split in halves, so that all but the thinnest blocks use gemm.
// NOLINTNEXTLINE(misc-no-recursion): the depth is the logarithm of the width
void factor_block(Device& device, TileView a, TileView r, TileView l) {
  if (a.cols <= householder_columns) {
    device.householder(a, r);
    return form_gram(device, a, l);
  }
  const Index half = round_up(a.cols / 2, householder_columns);
  const Index rest = a.cols - half;
  const TileView left = a.columns(0, half);
  const TileView right = a.columns(half, rest);
  const TileView coupling = r.block(0, half, {half, rest});
  factor_block(device, left, r.block(0, 0, {half, half}), l.block(0, 0, {half, half}));

  reflect_block(device, Op::adjoint, left, l.block(0, 0, {half, half}), right, coupling);
  device.copy(right.block(0, 0, {half, rest}), coupling);
  device.fill(0, right.block(0, 0, {half, rest}));

  factor_block(device, right.block(half, 0, {a.rows - half, rest}), r.block(half, half, {rest, rest}),
               l.block(half, half, {rest, rest}));
  device.inner_products(right, left, l.block(half, 0, {rest, half}));
}

}  // namespace outcore
