#include "linalg/qr/tasks.hpp"

#include <vector>

#include "kernels/tile/scalar.hpp"
#include "linalg/common/block_reflector.hpp"

namespace outcore {
namespace {

/// The panel of a wide matrix may have fewer reflectors than columns.
TileView reflectors_of(TileView panel) {
  const TileView below = panel.from(panel.first_col, 0);
  return below.columns(0, std::min(below.rows, below.cols));
}

}  // namespace

void FactorQrPanel::operator()(Device& device, TileView panel, TileView l, TileView upper) const {
  const TileView v = reflectors_of(panel);
  const Index top = v.first_row;
  const Shape square{v.cols, v.cols};
  device.fill(0, upper);
  device.copy(panel.block(0, 0, {top, panel.cols}), upper.block(0, 0, {top, panel.cols}));
  if (v.empty()) return;
  factor_block(device, v, upper.block(top, 0, square), l.block(0, 0, square));
  if (const Shape rest{v.rows, panel.cols - v.cols}; rest.cols > 0) {
    reflect_block(device, Op::adjoint, v, l.block(0, 0, square), panel.block(top, v.cols, rest),
                  upper.block(top, v.cols, rest));
    device.copy(panel.block(top, v.cols, rest), upper.block(top, v.cols, rest));
  }
}

void ReflectPanel::operator()(Blas& device, TileView panel, TileView l, TileView c, TileView work) const {
  const TileView v = reflectors_of(panel);
  if (v.empty() || c.empty()) return;
  reflect_block(device, op, v, l.block(0, 0, {v.cols, v.cols}), c.from(v.first_row, 0),
                work.block(0, 0, {v.cols, c.cols}));
}

void TakePhases::operator()(Device& device, TileView r, TileView d) const {
  device.fill(0, d);
  dispatch(r.dtype, [&]<class T>(T) {
    for (Index i = 0; i < d.rows; ++i) {
      const auto entry = scalar_cast<Scalar>(r.at<T>(i, i));
      d.at<T>(i, i) = scalar_cast<T>(sign * (entry == 0.0 ? 1 : entry / std::abs(entry)));
    }
  });
}

void RemovePhases::operator()(Device& /*device*/, TileView d, TileView r) const {
  dispatch(r.dtype, [&]<class T>(T) {
    std::vector<T> phases(r.rows);
    for (Index i = 0; i < r.rows; ++i) phases[i] = conjugate(d.at<T>(i, i));
    for (Index j = 0; j < r.cols; ++j) {
      for (Index i = 0; i < (r.on_diagonal() ? std::min(j, r.rows) : r.rows); ++i) r.at<T>(i, j) *= phases[i];
      if (r.on_diagonal() && j < r.rows) r.at<T>(j, j) = std::abs(r.at<T>(j, j));
    }
  });
}

}  // namespace outcore
