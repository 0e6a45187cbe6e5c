#include "algorithms/eigh/compose.hpp"

#include "kernels/arithmetic.hpp"
#include "kernels/elementwise.hpp"

namespace outcore {

// X(i, j) = Σₖ V(i, k) Y(j, k)ᴴ with Y = V diag(d), whose tiles live from their first use to their last
TiledMatrix compose(Graph& graph, const TiledMatrix& v, const TiledMatrix& d, bool keep_vectors,
                    const Outlet& outlet) {
  const Index n = v.tile_rows();
  const TiledMatrix y = graph.create(v.shape(), v.dtype());
  TiledMatrix x = graph.create(v.shape(), v.dtype()).as(Structure::hermitian);

  graph.begin_stage("compose");
  graph.for_each({n, n, n}, [&](Index i, Index j, Index k) {
    if (j > i) return;
    if (i == j) graph.submit(MultiplyByDiagonal{Side::right}, d(k, 0), v(j, k), y(j, k));
    graph.submit(Gemm{.op_b = Op::adjoint, .beta = k == 0 ? 0.0 : 1.0}, v(i, k), y(j, k), x(i, j));
    if (i == j && !keep_vectors) graph.discard(v(i, k));
    if (i == n - 1) graph.discard(y(j, k));
    if (k == n - 1) outlet.deliver(graph, x(i, j));
  });
  return x;
}

}  // namespace outcore
