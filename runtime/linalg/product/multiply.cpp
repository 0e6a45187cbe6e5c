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

TiledMatrix gram(Graph& graph, Op op, TiledMatrix x, const Outlet& outlet) {
  const Index order = apply(op, x.shape()).rows;
  TiledMatrix g =
      graph.create({order, order}, is_half(x.dtype()) ? DType::f32 : x.dtype()).as(Structure::hermitian);
  const LoopBox extent{g.tile_rows(), g.tile_rows(), op == Op::none ? x.tile_cols() : x.tile_rows()};

  graph.for_each(extent, [&](Index i, Index j, Index k) {
    if (j > i) return;
    const double beta = k == 0 ? 0 : 1;
    if (i == j) {
      graph.submit(Herk{.op = op, .beta = beta}, x(op, j, k), g(j, j));
    } else {
      graph.submit(Gemm{.op_a = op, .op_b = adjoint_of(op), .beta = beta}, x(op, i, k), x(op, j, k), g(i, j));
    }
    if (i == extent.rows - 1) graph.discard(x(op, j, k));
    if (k == extent.depth - 1) outlet.deliver(graph, g(i, j));
  });
  return g;
}

}  // namespace outcore
