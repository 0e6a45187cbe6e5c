#include "linalg/eigh/eigh.hpp"

#include "kernels/arithmetic.hpp"
#include "linalg/cholesky/cholesky.hpp"
#include "linalg/cholesky/solve.hpp"
#include "linalg/common/check_tasks.hpp"
#include "linalg/common/elementwise_tasks.hpp"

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

}  // namespace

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
  std::optional<TiledMatrix> z = eigh(graph, std::move(c), problem, {outlets.on_values});
  if (!z) return std::nullopt;

  graph.begin_stage("back through metric");
  return substitute(graph, std::move(l), Op::adjoint, std::move(*z), outlets.vectors);
}

}  // namespace outcore
