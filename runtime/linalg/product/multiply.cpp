#include "linalg/product/multiply.hpp"

namespace outcore {

TiledMatrix multiply(Graph& graph, Gemm form, TiledMatrix a, TiledMatrix b, TiledMatrix c,
                     const Outlet& outlet) {
  const LoopBox extent{c.tile_rows(), c.tile_cols(), form.op_a == Op::none ? a.tile_cols() : a.tile_rows()};
  Gemm accumulate = form;
  accumulate.beta = 1;

  graph.for_each(extent, [&](Index i, Index j, Index k) {
    graph.submit(k == 0 ? form : accumulate, a(form.op_a, i, k), b(form.op_b, k, j), c(i, j));
    if (j == extent.cols - 1) graph.discard(a(form.op_a, i, k));
    if (i == extent.rows - 1) graph.discard(b(form.op_b, k, j));
    if (k == extent.depth - 1) outlet.deliver(graph, c(i, j));
  });
  return c;
}

TiledMatrix multiply_hermitian(Graph& graph, Gemm form, TiledMatrix a, TiledMatrix b, TiledMatrix c,
                               const Outlet& outlet) {
  for (Index i = 0; i < a.tile_rows(); ++i) {
    for (Index k = 0; k <= i; ++k) {
      graph.submit(Gemm{Op::none, form.op_b, form.alpha, k == 0 ? form.beta : 1}, a(i, k), b(form.op_b, k, 0),
                   c(i, 0));
      if (k < i) graph.submit(Gemm{Op::adjoint, form.op_b, form.alpha}, a(i, k), b(form.op_b, i, 0), c(k, 0));
      graph.discard(a(i, k));
    }
  }
  graph.discard_all(b);
  graph.for_each_tile(c, [&](Tile tile) { outlet.deliver(graph, tile); });
  return c;
}

TiledMatrix gram(Graph& graph, Herk form, TiledMatrix x, TiledMatrix g, const Outlet& outlet) {
  const Op op = form.op;
  const LoopBox extent{g.tile_rows(), g.tile_rows(), op == Op::none ? x.tile_cols() : x.tile_rows()};

  graph.for_each(extent, [&](Index i, Index j, Index k) {
    if (j > i) return;
    const double beta = k == 0 ? form.beta : 1;
    if (i == j) {
      graph.submit(Herk{op, form.alpha, beta}, x(op, j, k), g(j, j));
    } else {
      graph.submit(Gemm{op, adjoint_of(op), form.alpha, beta}, x(op, i, k), x(op, j, k), g(i, j));
    }
    if (i == extent.rows - 1) graph.discard(x(op, j, k));
    if (k == extent.depth - 1) outlet.deliver(graph, g(i, j));
  });
  return g;
}

}  // namespace outcore
