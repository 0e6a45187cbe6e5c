#include "kernels/host/careful.hpp"

#include <vector>

#include "kernels/kernel.hpp"
#include "kernels/tile/half.hpp"
#include "kernels/tile/vectorized.hpp"

namespace outcore::host {
namespace {

template <class Short>
OUTCORE_VECTORIZED void widen(const Short* from, float* to, Index count) {
  for (Index i = 0; i < count; ++i) to[i] = value_of(from[i]);
}

/// Returns the part of a that is this block of op(a), converted to f32.
TileView widened(Op op, TileView a, Index row, Index col, Shape shape, std::vector<float>& staging) {
  if (op != Op::none) std::swap(row, col);
  const TileView part = a.block(row, col, apply(op, shape));
  staging.resize(part.rows * part.cols);
  for (Index j = 0; j < part.cols && part.rows > 0; ++j) {
    if (a.dtype == DType::f16) {
      widen(&part.at<Half>(0, j), &staging[j * part.rows], part.rows);
    } else {
      widen(&part.at<BrainFloat>(0, j), &staging[j * part.rows], part.rows);
    }
  }
  return TileView::packed(staging.data(), DType::f32, {part.rows, part.cols});
}

}  // namespace

void gemm_of_halves(Device& device, Op op_a, Op op_b, Scalar alpha, TileView a, TileView b, Scalar beta,
                    TileView c) {
  constexpr Index side = 512;
  constexpr Index deep = staging_limit / side / Bytes{sizeof(float)};
  const Index depth = op_a == Op::none ? a.cols : a.rows;
  std::vector<float> left;
  std::vector<float> right;
  for (Index j = 0; j < c.cols; j += side) {
    for (Index k = 0; k < std::max<Index>(depth, 1); k += deep) {
      const Shape inner{std::min(deep, depth - k), std::min(side, c.cols - j)};
      const TileView wide_b = widened(op_b, b, k, j, inner, right);
      for (Index i = 0; i < c.rows; i += side) {
        const Index rows = std::min(side, c.rows - i);
        device.gemm(op_a, op_b, alpha, widened(op_a, a, i, k, {rows, inner.rows}, left), wide_b,
                    k == 0 ? beta : 1.0, c.block(i, j, {rows, inner.cols}));
      }
    }
  }
}

}  // namespace outcore::host
