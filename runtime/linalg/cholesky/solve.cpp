#include "linalg/cholesky/solve.hpp"

#include "kernels/arithmetic.hpp"

namespace outcore {
namespace {

// Y(i, j) = L(i, i)⁻¹ (B(i, j) − Σ_{k<i} L(i, k) Y(k, j))
TiledMatrix forward(Graph& graph, const TiledMatrix& l, TiledMatrix b, const Outlet& outlet, bool keeps_l) {
  const Index n = l.tile_rows();
  graph.for_each({n, b.tile_cols(), n}, [&](Index i, Index j, Index k) {
    if (k > i) return;
    if (k < i) {
      graph.submit(Gemm{.alpha = -1}, l(i, k), b(k, j), b(i, j));
    } else {
      graph.submit(Trsm{}, l(i, i), b(i, j));
      outlet.on_final(b(i, j));
    }
    if (j == b.tile_cols() - 1 && !keeps_l) graph.discard(l(i, k));
    if (i == n - 1) outlet.after_last_use(graph, b(k, j));
  });
  return b;
}

// X(i, j) = L(i, i)⁻ᴴ (B(i, j) − Σ_{k>i} L(k, i)ᴴ X(k, j)), from the bottom up
TiledMatrix backward(Graph& graph, const TiledMatrix& l, TiledMatrix b, const Outlet& outlet, bool keeps_l) {
  const Index n = l.tile_rows();
  graph.for_each({n, b.tile_cols(), n}, [&](Index i_from_end, Index j, Index k_from_end) {
    const Index i = n - 1 - i_from_end;
    const Index k = n - 1 - k_from_end;
    if (k < i) return;
    if (k > i) {
      graph.submit(Gemm{.op_a = Op::adjoint, .alpha = -1}, l(k, i), b(k, j), b(i, j));
    } else {
      graph.submit(Trsm{.op = Op::adjoint}, l(i, i), b(i, j));
      outlet.on_final(b(i, j));
    }
    if (j == b.tile_cols() - 1 && !keeps_l) graph.discard(l(k, i));
    if (i == 0) outlet.after_last_use(graph, b(k, j));
  });
  return b;
}

}  // namespace

TiledMatrix substitute_forward(Graph& graph, const TiledMatrix& l, TiledMatrix b) {
  return forward(graph, l, std::move(b), {}, true);
}

void substitute_with_tile(Graph& graph, Tile l, const TiledMatrix& b) {
  if (l.i == l.j) return graph.submit(Trsm{}, l, b(l.j, 0));
  graph.submit(Gemm{.alpha = -1}, l, b(l.j, 0), b(l.i, 0));
}

TiledMatrix substitute(Graph& graph, TiledMatrix l, Op op, TiledMatrix b, const Outlet& outlet) {
  return (op == Op::none ? forward : backward)(graph, l, std::move(b), outlet, false);
}

TiledMatrix solve_keeping_factor(Graph& graph, const TiledMatrix& l, TiledMatrix b) {
  return backward(graph, l, substitute_forward(graph, l, std::move(b)), {}, true);
}

TiledMatrix solve_with_factor(Graph& graph, TiledMatrix l, TiledMatrix b, const Outlet& outlet) {
  TiledMatrix y = substitute_forward(graph, l, std::move(b));
  return substitute(graph, std::move(l), Op::adjoint, std::move(y), outlet);
}

}  // namespace outcore
