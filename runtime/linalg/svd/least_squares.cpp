#include "linalg/svd/least_squares.hpp"

#include "linalg/common/elementwise_tasks.hpp"
#include "linalg/common/probe_tasks.hpp"
#include "linalg/common/scaling.hpp"
#include "linalg/common/transfer.hpp"
#include "linalg/eigh/value_tasks.hpp"
#include "linalg/product/multiply.hpp"
#include "linalg/qr/qr.hpp"
#include "linalg/svd/svd.hpp"
#include "linalg/svd/tasks.hpp"

namespace outcore {
namespace {

/// Returns op(R)⁻¹ C for an upper triangular R. Each tile of the copy of C first goes to `prepare`.
TiledMatrix substitute(Graph& graph, const TiledMatrix& r, Op op, const TiledMatrix& c,
                       const std::function<void(Tile)>& prepare) {
  TiledMatrix y = graph.zeros(c.shape(), c.dtype());
  transfer(graph, c, y, {.frees_source = false, .on_complete = prepare});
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

/// Returns op(R) C for an upper triangular R, and frees C.
TiledMatrix multiply_triangle(Graph& graph, const TiledMatrix& r, Op op, const TiledMatrix& c) {
  TiledMatrix y = graph.zeros(c.shape(), c.dtype());
  graph.for_each({r.tile_rows(), y.tile_cols(), r.tile_rows()}, [&](Index i, Index j, Index k) {
    if (op == Op::none ? k >= i : k <= i) graph.submit(Gemm{.op_a = op}, r(op, i, k), c(k, j), y(i, j));
  });
  graph.discard_all(c);
  return y;
}

/// Takes two steps of the power method with Mᴴ M, for M = R D or its inverse's adjoint, where D scales the
/// rows of the probes. Returns the Frobenius norms after the third product and the fourth.
std::array<Tile, 2> power_method(Graph& graph, const TiledMatrix& r, const std::shared_ptr<const Scales>& d,
                                 bool inverts) {
  TiledMatrix x = graph.create({r.shape().rows, JudgeRank::probes}, r.dtype(), erase(RandomProbes{}));
  const std::array norms{graph.zeros({1, 1}, DType::f64)(0, 0), graph.zeros({1, 1}, DType::f64)(0, 0)};
  const auto scale = [&] {
    graph.for_each_tile(x, [&](Tile tile) { graph.submit(Rescale{d, inverts ? -1 : 1}, tile); });
  };
  for (int product = 0; product < 4; ++product) {
    const bool is_m = product % 2 == 0;
    if (is_m) scale();
    if (inverts) {
      graph.discard_all(
          std::exchange(x, substitute(graph, r, is_m ? Op::adjoint : Op::none, x, [](Tile /*tile*/) {})));
    } else {
      x = multiply_triangle(graph, r, is_m ? Op::none : Op::adjoint, x);
    }
    if (!is_m) scale();
    if (product >= 2)
      graph.for_each_tile(x, [&](Tile tile) { graph.submit(AddToNorm{}, tile, norms.at(product - 2)); });
  }
  graph.discard_all(x);
  return norms;
}

/// Returns left · diag(weights) · rightᴴ · C.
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

MinimumNormScales MinimumNormScales::of(const Scales::Exponents& of_a, const Scales::Exponents& of_b, Op op) {
  const std::int16_t largest = of_a.empty() ? exponent_of_zero : *std::max_element(of_a.begin(), of_a.end());
  const int d = largest == exponent_of_zero ? 0 : largest;
  // Maps each exponent e to sign · e + shift, where a column of zeros has the exponent `of_zeros`.
  const auto mapped = [](Scales::Exponents exponents, int of_zeros, int sign, int shift) {
    for (std::int16_t& e : exponents)
      e = static_cast<std::int16_t>(sign * (e == exponent_of_zero ? of_zeros : e) + shift);
    return exponents;
  };
  const Scales::Exponents f = op == Op::none ? mapped(of_b, 0, 1, 0) : Scales::Exponents{};
  return {.a = {.cols = mapped(of_a, d, -1, 0)},
          .b = {.cols = mapped(f, 0, -1, 0)},
          .r = {.cols = mapped(of_a, d, 1, -d)},
          .probes = {.rows = mapped(of_a, d, 1, -d)},
          .values = {.rows = mapped(of_a, d, 0, d)},
          .substituted = {mapped(of_a, d, -1, 0), f},
          .truncated = {mapped(of_a, d, 0, -d), f}};
}

MinimumNorm minimum_norm(Graph& graph, const TiledMatrix& a, Op op, std::optional<TiledMatrix> b,
                         double cutoff, bool expects_full_rank,
                         const std::shared_ptr<const MinimumNormScales>& scales, const Outlet& outlet) {
  const Index n = a.shape().cols;
  const DType dtype = a.dtype();
  const Shape shape{op == Op::none ? n : a.shape().rows, b ? b->shape().cols : n};
  MinimumNorm result{graph.zeros(shape, dtype),
                     graph.zeros({0, 1}, DType::f64)(0, 0),
                     {.rank = graph.zeros({1, 1}, DType::f64), .rcond = graph.zeros({1, 1}, DType::f64)}};
  const Tile rank = result.figures.rank.value()(0, 0);
  const Tile rcond = result.figures.rcond.value()(0, 0);
  if (n == 0) {
    result.figures.rcond.reset();
    graph.for_each_tile(result.x, [&](Tile tile) { outlet.deliver(graph, tile); });
    return result;
  }

  const auto rescale = [&](Scales MinimumNormScales::*which, Tile tile, bool applies = true) {
    if (scales && applies) graph.submit(Rescale{{scales, &(*scales.*which)}}, tile);
  };

  graph.begin_stage("qr");
  const std::optional<Tile> largest = scales ? std::nullopt : std::optional(measure(graph, a, true));
  const bool carries_b = op == Op::none && qr_version(graph) >= 3;
  QrFactors qr(graph, a,
               {.largest = largest, .keeps_q = !carries_b, .right_side = carries_b ? &b.value() : nullptr});
  if (carries_b) b = std::move(qr.reflected);
  TiledMatrix c = b ? std::move(*b) : graph.create({n, n}, dtype, erase(SetIdentity{}));
  if (op == Op::none && !carries_b) c = qr.multiply_adjoint(std::move(c));
  const bool skips_svd = expects_full_rank && qr_version(graph) >= 3;
  if (skips_svd) {
    graph.begin_stage("bound");
    const std::shared_ptr<const Scales> d(scales, &scales->probes);
    const auto of_r = power_method(graph, qr.r, d, false);
    const auto of_inverse = power_method(graph, qr.r, d, true);
    graph.submit(JudgeRank{cutoff}, of_r[1], of_inverse[1]);
    graph.submit(EstimateRcond{}, of_r[0], of_r[1], of_inverse[0], of_inverse[1], rcond);
    graph.submit(SetIdentity{static_cast<double>(n)}, rank);
  }
  graph.begin_stage("substitute");
  TiledMatrix y = substitute(
      graph, qr.r, op, c, [&](Tile tile) { rescale(&MinimumNormScales::substituted, tile, op != Op::none); });
  if (skips_svd) {
    graph.discard_all(c);
    graph.discard_all(qr.r);
    graph.for_each_tile(y, [&](Tile tile) {
      rescale(&MinimumNormScales::substituted, tile, op == Op::none);
      if (op == Op::none) outlet.deliver(graph, tile);
    });
    result.x = op == Op::none ? std::move(y) : qr.multiply(std::move(y), outlet);
    return result;
  }
  const Tile zero_pivots = graph.zeros({1, 1}, DType::f64)(0, 0);
  for (Index k = 0; k < qr.r.tile_rows(); ++k) graph.submit(CountZeroPivots{}, qr.r(k, k), zero_pivots);

  graph.for_each_tile(qr.r, [&](Tile tile) { rescale(&MinimumNormScales::r, tile, tile.i <= tile.j); });
  Svd factors = svd(graph, std::move(qr.r), {{n, n}, dtype, n, true, true});
  graph.begin_stage("combine");
  const Tile inverses = graph.create_tile({n, 1}, DType::f64);
  graph.submit(InvertValues{cutoff}, factors.values, zero_pivots, inverses, rank, rcond);
  result.values = largest ? unscale_values(graph, *largest, factors.values) : factors.values;
  rescale(&MinimumNormScales::values, result.values);
  if (op == Op::none) std::swap(factors.u, factors.v);
  const TiledMatrix truncated =
      apply_spectral(graph, std::move(factors.u.value()), round_values(graph, inverses, dtype),
                     std::move(factors.v.value()), std::move(c));
  graph.for_each_tile(y, [&](Tile tile) {
    rescale(&MinimumNormScales::substituted, tile, op == Op::none);
    rescale(&MinimumNormScales::truncated, truncated(tile.i, tile.j));
    graph.submit(TakeIfDeficient{n}, rank, truncated(tile.i, tile.j), tile);
    graph.discard(truncated(tile.i, tile.j));
    if (largest) graph.submit(ScaleTile{}, *largest, tile);
    if (op == Op::none) outlet.deliver(graph, tile);
  });
  result.x = op == Op::none ? std::move(y) : qr.multiply(std::move(y), outlet);
  return result;
}

}  // namespace outcore
