#include "algorithms/least_squares.hpp"

#include "algorithms/multiply.hpp"
#include "algorithms/qr.hpp"
#include "algorithms/round_values.hpp"
#include "algorithms/scale.hpp"
#include "algorithms/svd.hpp"
#include "algorithms/transfer.hpp"
#include "kernels/general/singular.hpp"
#include "kernels/scaling.hpp"

namespace outcore {
namespace {

/// op(R)⁻¹ C for an upper triangular R, as a new matrix.
TiledMatrix substitute(Graph& graph, const TiledMatrix& r, Op op, const TiledMatrix& c) {
  TiledMatrix y = graph.zeros(c.shape(), c.dtype());
  transfer(graph, c, y, {.frees_source = false});
  const Index n = r.tile_rows();
  const auto in_order = [&](Index step) { return op == Op::none ? n - 1 - step : step; };
  graph.for_each({n, y.tile_cols(), n}, [&](Index row_step, Index j, Index sum_step) {
    const Index i = in_order(row_step);
    const Index k = in_order(sum_step);
    if (sum_step < row_step) graph.submit(Gemm{.op_a = op, .alpha = -1}, r(op, i, k), y(k, j), y(i, j));
    if (sum_step == row_step) graph.submit(Trsm{.op = op, .part = Part::upper}, r(i, i), y(i, j));
  });
  return y;
}

/// left · diag(weights) · rightᴴ · C
TiledMatrix apply_spectral(Graph& graph, TiledMatrix left, const TiledMatrix& weights, TiledMatrix right,
                           TiledMatrix c) {
  const Shape shape = c.shape();
  const DType dtype = c.dtype();
  TiledMatrix weighed = graph.create(shape, dtype);
  const auto weigh = [&](Tile tile) {
    graph.submit(MultiplyByDiagonal{}, weights(tile.i, 0), tile, weighed(tile.i, tile.j));
  };
  multiply(graph, {.op_a = Op::adjoint, .beta = 0}, std::move(right), std::move(c),
           graph.create(shape, dtype), {weigh, false});
  return multiply(graph, {.beta = 0}, std::move(left), std::move(weighed), graph.create(shape, dtype), {});
}

}  // namespace

MinimumNorm minimum_norm(Graph& graph, const TiledMatrix& a, Op op, std::optional<TiledMatrix> b,
                         double cutoff, const Outlet& outlet) {
  const Index n = a.shape().cols;
  const DType dtype = a.dtype();
  const Shape shape{op == Op::none ? n : a.shape().rows, b ? b->shape().cols : n};
  MinimumNorm result{graph.zeros(shape, dtype), graph.zeros({0, 1}, DType::f64)(0, 0),
                     graph.zeros({1, 1}, DType::f64), graph.zeros({1, 1}, DType::f64)};
  if (n == 0) {
    graph.for_each_tile(result.x, [&](Tile tile) { outlet.deliver(graph, tile); });
    return result;
  }

  graph.begin_stage("qr");
  const Tile largest = measure(graph, a, true);
  QrFactors qr(graph, a, {.largest = largest});
  TiledMatrix c = b ? std::move(*b) : graph.create({n, n}, dtype, erase(SetIdentity{}));
  if (op == Op::none) c = qr.multiply_adjoint(std::move(c));
  graph.begin_stage("substitute");
  TiledMatrix y = substitute(graph, qr.r, op, c);
  const Tile zero_pivots = graph.zeros({1, 1}, DType::f64)(0, 0);
  for (Index k = 0; k < qr.r.tile_rows(); ++k) graph.submit(CountZeroPivots{}, qr.r(k, k), zero_pivots);

  Svd factors = svd(graph, std::move(qr.r), {{n, n}, dtype, n, true, true});
  graph.begin_stage("combine");
  const Tile inverses = graph.create_tile({n, 1}, DType::f64);
  graph.submit(InvertValues{cutoff}, factors.values, zero_pivots, inverses, result.rank(0, 0),
               result.rcond(0, 0));
  result.values = unscale_values(graph, largest, factors.values);
  if (op == Op::none) std::swap(factors.u, factors.v);
  const TiledMatrix truncated =
      apply_spectral(graph, std::move(factors.u.value()), round_values(graph, inverses, dtype),
                     std::move(factors.v.value()), std::move(c));
  graph.for_each_tile(y, [&](Tile tile) {
    graph.submit(TakeIfDeficient{n}, result.rank(0, 0), truncated(tile.i, tile.j), tile);
    graph.discard(truncated(tile.i, tile.j));
    graph.submit(ScaleTile{}, largest, tile);
    if (op == Op::none) outlet.deliver(graph, tile);
  });
  result.x = op == Op::none ? std::move(y) : qr.multiply(std::move(y), outlet);
  return result;
}

}  // namespace outcore
