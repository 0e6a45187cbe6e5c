#include "linalg/cholesky/cholesky.hpp"

#include "kernels/arithmetic.hpp"
#include "linalg/common/move_tasks.hpp"

namespace outcore {
namespace {

/// Submits `check` on the pivots of diagonal tiles, followed by its further operands.
class PivotChecks {
 public:
  PivotChecks(Graph& graph, const TiledMatrix& l) : graph_(graph) {
    if (cholesky_version(graph) >= 3) pivots_ = graph.create({l.shape().rows, 1}, l.dtype())(0, 0).matrix;
  }

  void submit(const auto& check, Tile l, auto... others) const {
    if (pivots_ == nullptr) return graph_.submit(check, l, others...);
    const Tile pivots{pivots_, l.i, 0};
    graph_.submit(TakeDiagonal{}, l, pivots);
    graph_.submit(check, pivots, others...);
    graph_.discard(pivots);
  }

 private:
  Graph& graph_;
  const MatrixLayout* pivots_ = nullptr;
};

}  // namespace

// L(i, j) = (A(i, j) − Σ_{k<j} L(i, k) L(j, k)ᴴ) L(j, j)⁻ᴴ
// Row i of L has the norm √A(i, i), so errors that are small against the rows' norms are small against A.
TiledFactor cholesky(Graph& graph, TiledMatrix a, const Outlet& outlet, const CheckPotrf& check) {
  const Index n = a.tile_rows();
  const TiledMatrix status = graph.create({1, 1}, DType::f32);
  TiledMatrix logdet = graph.zeros({1, 1}, DType::f64);
  const PivotChecks checks(graph, a);

  graph.for_each({n, n, n}, [&](Index i, Index j, Index k) {
    if (k > j || j > i) return;
    if (k < j && j < i) {
      graph.submit(Gemm{.op_b = Op::adjoint, .alpha = -1, .accuracy = Accuracy::normwise}, a(i, k), a(j, k),
                   a(i, j));
    } else if (k < j) {
      graph.submit(Herk{.alpha = -1, .accuracy = Accuracy::normwise}, a(j, k), a(j, j));
    } else if (j < i) {
      graph.submit(Trsm{.side = Side::right, .op = Op::adjoint}, a(j, j), a(i, j));
    } else {
      graph.submit(Potrf{}, a(j, j), status(0, 0));
      checks.submit(check, a(j, j), status(0, 0), logdet(0, 0));
      graph.discard(status(0, 0));
    }
    if (k == j) outlet.on_final(a(i, j));
    if (i == n - 1) outlet.after_last_use(graph, a(j, k));
  });
  return {std::move(a).as(Structure::triangular), std::move(logdet)};
}

TiledFactor adopt_factor(Graph& graph, TiledMatrix l, const CheckFactor& check) {
  TiledMatrix logdet = graph.zeros({1, 1}, DType::f64);
  const PivotChecks checks(graph, l);
  for (Index k = 0; k < l.tile_rows(); ++k) checks.submit(check, l(k, k), logdet(0, 0));
  return {std::move(l), std::move(logdet)};
}

}  // namespace outcore
