#include "linalg/eigh/eigh.hpp"

#include "kernels/arithmetic.hpp"
#include "linalg/cholesky/cholesky.hpp"
#include "linalg/cholesky/solve.hpp"
#include "linalg/common/check_tasks.hpp"
#include "linalg/common/elementwise_tasks.hpp"
#include "linalg/eigh/value_tasks.hpp"
#include "support/fail.hpp"

namespace outcore {
namespace {

TiledMatrix with_both_triangles(Graph& graph, TiledMatrix a) {
  graph.for_each_tile(a, [&](Tile tile) {
    if (tile.i == tile.j) {
      graph.submit(CompleteInPlace{}, tile);
    } else {
      graph.submit(Mirror{}, tile, a(tile.j, tile.i));
    }
  });
  return std::move(a).as(Structure::general);
}

/// The lower triangle of C = X L⁻ᴴ, which takes only that of X:
/// C(i, j) = (X(i, j) − Σ_{k<j} C(i, k) L(j, k)ᴴ) L(j, j)⁻ᴴ
TiledMatrix divide_on_the_right(Graph& graph, TiledMatrix x, const TiledMatrix& l) {
  const Index n = l.tile_rows();
  graph.for_each_tile(x, [&](Tile tile) {
    if (tile.i < tile.j) graph.discard(tile);
  });
  graph.for_each({n, n, n}, [&](Index i, Index j, Index k) {
    if (k > j || j > i) return;
    if (k < j) {
      graph.submit(Gemm{.op_b = Op::adjoint, .alpha = -1}, x(i, k), l(j, k), x(i, j));
    } else {
      graph.submit(Trsm{.side = Side::right, .op = Op::adjoint}, l(j, j), x(i, j));
    }
  });
  return std::move(x).as(Structure::hermitian);
}

EighOutlets for_values_only(EighOutlets outlets) {
  outlets.vectors = {};
  return outlets;
}

/// Returns op(A) B, or only the lower tiles of a Hermitian product. The factor on the side `freed` is used
/// up.
TiledMatrix product(Graph& graph, Op op, const TiledMatrix& a, const TiledMatrix& b, Structure structure,
                    Side freed, const Outlet& outlet = {}) {
  TiledMatrix c = graph.create({apply(op, a.shape()).rows, b.shape().cols}, a.dtype()).as(structure);
  graph.for_each({c.tile_rows(), c.tile_cols(), b.tile_rows()}, [&](Index i, Index j, Index k) {
    if (j > i && structure != Structure::general) return;
    graph.submit(Gemm{.op_a = op, .beta = k == 0 ? 0.0 : 1.0}, a(op, i, k), b(k, j), c(i, j));
    if (freed == Side::left && j == c.tile_cols() - 1) graph.discard(a(op, i, k));
    if (freed == Side::right && i == c.tile_rows() - 1) graph.discard(b(k, j));
    if (k == b.tile_rows() - 1) outlet.deliver(graph, c(i, j));
  });
  return c;
}

/// Returns the places of a metric's ascending eigenvalues that pass the cutoff.
Range pass_cutoff(const std::vector<double>& values, const MetricCutoff& cutoff, DType dtype) {
  if (values.empty()) return {0, 0};
  const double largest = std::max(values.back(), -values.front());
  if (!std::isfinite(largest))
    fail(ErrorKind::numerical, "the eigenvalues of the metric {} overflow f64. Scale it", cutoff.name);
  const double rounding = rounding_of_eigenvalues(std::ssize(values), dtype);
  if (-values.front() > std::max(cutoff.rcond, rounding) * largest) {
    fail(ErrorKind::numerical,
         "the metric {} is not positive semidefinite: its eigenvalues range from {:.3g} to {:.3g}, "
         "and " OPTION("rcond") " leaves out only those of small magnitude",
         cutoff.name, values.front(), values.back());
  }
  const auto first = std::ranges::upper_bound(values, cutoff.rcond * largest);
  if (first != values.end() && *first <= rounding * largest) {
    fail(ErrorKind::numerical,
         "the metric {} is singular to working precision in directions that " OPTION(
             "rcond=") "{} keeps: pass " OPTION("rcond=") "{:.1g} or more",
         cutoff.name, cutoff.rcond, 2 * rounding);
  }
  return {first - values.begin(), std::ssize(values)};
}

/// Returns U Λ^(−1/2), for the eigenpairs of B that pass the cutoff.
TiledMatrix whitening_of(Graph& graph, TiledMatrix b, const MetricCutoff& cutoff) {
  const EighProblem all{b.shape().rows, b.dtype(), {0, b.shape().rows}, true};
  std::optional<TiledMatrix> weights;
  const auto weigh = [&](Tile values) {
    graph.submit(InvertRoots{}, values);
    weights = round_values(graph, values, all.dtype);
    graph.discard(values);
  };
  const auto pick = [&](const std::vector<double>& values) { return pass_cutoff(values, cutoff, all.dtype); };
  const TiledMatrix u = eigh(graph, std::move(b), all, {weigh, {}, pick, "rcond"}).value();
  TiledMatrix x = graph.create(u.shape(), u.dtype());
  graph.for_each_tile(u, [&](Tile tile) {
    graph.submit(MultiplyByDiagonal{Side::right}, weights.value()(tile.j, 0), tile, x(tile.i, tile.j));
    graph.discard(tile);
  });
  graph.discard_all(weights.value());
  return x;
}

/// Returns Xᴴ A X for a Hermitian A, and frees A.
TiledMatrix congruence(Graph& graph, TiledMatrix a, const TiledMatrix& x) {
  const TiledMatrix full = with_both_triangles(graph, std::move(a));
  const TiledMatrix ax = product(graph, Op::none, full, x, Structure::general, Side::left);
  return product(graph, Op::adjoint, x, ax, Structure::hermitian, Side::right);
}

}  // namespace

// Xᴴ B X = I, so the eigenvalues are those of C = Xᴴ A X, and V = X Z for C's vectors Z.
std::optional<TiledMatrix> truncated_eigh(Graph& graph, TiledMatrix a, TiledMatrix b,
                                          const MetricCutoff& cutoff, const EighOutlets& outlets) {
  std::optional<TiledMatrix> whitening;
  graph.in_one_stage("factor metric", [&] { whitening = whitening_of(graph, std::move(b), cutoff); });
  const TiledMatrix& x = whitening.value();

  graph.begin_stage("apply metric");
  TiledMatrix c = congruence(graph, std::move(a), x);
  const EighProblem problem = cutoff.problem_of_rank(x.shape().cols);
  if (!problem.with_vectors) graph.discard_all(x);
  const std::optional<TiledMatrix> z = eigh(graph, std::move(c), problem, for_values_only(outlets));
  if (!z) return std::nullopt;

  graph.begin_stage("back through metric");
  TiledMatrix v = product(graph, Op::none, x, *z, Structure::general, Side::right, outlets.vectors);
  graph.discard_all(x);
  return v;
}

// With B = L Lᴴ, the eigenvalues are those of C = L⁻¹ A L⁻ᴴ, and V = L⁻ᴴ Z for C's vectors Z.
std::optional<TiledMatrix> generalized_eigh(Graph& graph, TiledMatrix a, TiledMatrix b,
                                            const CheckPotrf& check, const EighProblem& problem,
                                            const EighOutlets& outlets) {
  graph.begin_stage("factor metric");
  TiledMatrix l = cholesky(graph, std::move(b), {}, check).l;
  graph.wait();

  graph.begin_stage("apply metric");
  TiledMatrix c =
      divide_on_the_right(graph, substitute_forward(graph, l, with_both_triangles(graph, std::move(a))), l);
  if (!problem.with_vectors) graph.discard_all(l);
  std::optional<TiledMatrix> z = eigh(graph, std::move(c), problem, for_values_only(outlets));
  if (!z) return std::nullopt;

  graph.begin_stage("back through metric");
  return substitute(graph, std::move(l), Op::adjoint, std::move(*z), outlets.vectors);
}

}  // namespace outcore
