#include "algorithms/solve.hpp"

#include "kernels/arithmetic.hpp"

namespace outcore {

TiledMatrix solve_with_factor(Graph& graph, TiledMatrix l, TiledMatrix b, const Outlet& outlet) {
  const Index n = l.tile_rows();
  const Box extent{n, b.tile_cols(), n};

  // Y(i, j) = L(i, i)⁻¹ (B(i, j) − Σ_{k<i} L(i, k) Y(k, j))
  graph.for_each(extent, [&](Index i, Index j, Index k) {
    if (k < i) graph.submit(Gemm{.alpha = -1}, l(i, k), b(k, j), b(i, j));
    if (k == i) graph.submit(Trsm{}, l(i, i), b(i, j));
  });

  // X(i, j) = L(i, i)⁻ᴴ (Y(i, j) − Σ_{k>i} L(k, i)ᴴ X(k, j)), from the bottom up
  graph.for_each(extent, [&](Index i_from_end, Index j, Index k_from_end) {
    const Index i = n - 1 - i_from_end;
    const Index k = n - 1 - k_from_end;
    if (k < i) return;
    if (k > i) {
      graph.submit(Gemm{.op_a = Op::adjoint, .alpha = -1}, l(k, i), b(k, j), b(i, j));
    } else {
      graph.submit(Trsm{.op = Op::adjoint}, l(i, i), b(i, j));
      outlet.on_final(b(i, j));
    }
    if (j == extent.cols - 1) graph.discard(l(k, i));
    if (i == 0) outlet.after_last_use(graph, b(k, j));
  });
  return b;
}

}  // namespace outcore
