#include "kernels/spectral/panel.hpp"

#include "kernels/arithmetic.hpp"

namespace outcore {
namespace {

/// l ← Vᴴ V with ones on the diagonal, which a zero reflector would not give.
void form_gram(Device& device, TileView v, TileView l) {
  device.gemm(Op::adjoint, Op::none, 1, v, v, 0, l);
  device.fill(1, l.diagonals(1));
}

void invert_adjoint(Device& device, TileView l, TileView t) {
  device.fill(0, t);
  device.fill(1, t.diagonals(1));
  Trsm{.op = Op::adjoint}(device, l, t);
}

/// a ← V, by halves, so that all but the thinnest blocks take gemm. r must start as zero.
// NOLINTNEXTLINE(misc-no-recursion): the depth is the logarithm of the band width
void factor(Device& device, TileView a, TileView r, TileView l) {
  if (a.cols <= householder_columns) {
    device.householder(a, r);
    return form_gram(device, a, l);
  }
  const Index half = a.cols / 2;
  const Shape square{half, half};
  const TileView left = a.columns(0, half);
  const TileView right = a.columns(half, half);
  const TileView coupling = r.block(0, half, square);
  factor(device, left, r.block(0, 0, square), l.block(0, 0, square));

  device.gemm(Op::adjoint, Op::none, 1, left, right, 0, coupling);
  Trsm{}(device, l.block(0, 0, square), coupling);
  device.gemm(Op::none, Op::none, -1, left, coupling, 1, right);
  device.copy(right.block(0, 0, square), coupling);
  device.fill(0, right.block(0, 0, square));

  factor(device, right.block(half, 0, {a.rows - half, half}), r.block(half, half, square),
         l.block(half, half, square));
  device.gemm(Op::adjoint, Op::none, 1, right, left, 0, l.block(half, 0, square));
}

}  // namespace

void FactorPanel::operator()(Device& device, TileView panel, TileView factors, TileView band) const {
  const PanelFactors parts(factors);
  const Index b = parts.b;
  const Index n = band.cols;
  const TileView diagonal = panel.block(row, column, {b, b});
  device.fill(0, factors);
  device.copy(diagonal, parts.band.block(0, 0, {b, b}));
  device.fill(0, diagonal);

  factor(device, panel.block(row + b, column, {std::max(n - row - b, b), b}), parts.r, parts.l);
  invert_adjoint(device, parts.l, parts.t);
  const Index columns = std::min(b, n - row);
  device.copy(parts.band.columns(0, columns).diagonals(b + 1), band.block(0, row, {b + 1, columns}));
}

void FormBlockFactor::operator()(Device& device, TileView v, TileView work, TileView t) const {
  form_gram(device, v.from(row, 0), work);
  invert_adjoint(device, work, t);
}

}  // namespace outcore
