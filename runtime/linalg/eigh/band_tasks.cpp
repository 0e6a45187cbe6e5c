#include "linalg/eigh/band_tasks.hpp"

#include "kernels/arithmetic.hpp"
#include "linalg/common/block_reflector.hpp"

namespace outcore {
namespace {

void invert_adjoint(Device& device, TileView l, TileView t) {
  device.fill(0, t);
  device.fill(1, t.diagonals(1));
  Trsm{.op = Op::adjoint}(device, l, t);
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

  factor_block(device, panel.block(row + b, column, {std::max(n - row - b, b), b}), parts.r, parts.l);
  invert_adjoint(device, parts.l, parts.t);
  const Index columns = std::min(b, n - row);
  device.copy(parts.band.columns(0, columns).diagonals(b + 1), band.block(0, row, {b + 1, columns}));
}

void FactorWidePanel::operator()(Device& device, TileView panel, TileView l, TileView r) const {
  device.fill(0, r);
  factor_block(device, panel.from(r.first_row, 0), r, l);
}

void FormBlockFactor::operator()(Device& device, TileView v, TileView work, TileView t) const {
  form_gram(device, v.from(row, 0), work);
  invert_adjoint(device, work, t);
}

}  // namespace outcore
