#include "linalg/cholesky/cholesky.hpp"

#include "kernels/arithmetic.hpp"

namespace outcore {

// L(i, j) = (A(i, j) − Σ_{k<j} L(i, k) L(j, k)ᴴ) L(j, j)⁻ᴴ
TiledFactor cholesky(Graph& graph, TiledMatrix a, const Outlet& outlet, const CheckPotrf& check) {
  const Index n = a.tile_rows();
  const TiledMatrix status = graph.create({1, 1}, DType::f32);
  TiledMatrix logdet = graph.zeros({1, 1}, DType::f64);

  graph.for_each({n, n, n}, [&](Index i, Index j, Index k) {
    if (k > j || j > i) return;
    if (k < j && j < i) {
      graph.submit(Gemm{.op_b = Op::adjoint, .alpha = -1}, a(i, k), a(j, k), a(i, j));
    } else if (k < j) {
      graph.submit(Herk{.alpha = -1}, a(j, k), a(j, j));
    } else if (j < i) {
      graph.submit(Trsm{.side = Side::right, .op = Op::adjoint}, a(j, j), a(i, j));
    } else {
      graph.submit(Potrf{}, a(j, j), status(0, 0));
      graph.submit(check, a(j, j), status(0, 0), logdet(0, 0));
      graph.discard(status(0, 0));
    }
    if (k == j) outlet.on_final(a(i, j));
    if (i == n - 1) outlet.after_last_use(graph, a(j, k));
  });
  return {std::move(a).as(Structure::triangular), std::move(logdet)};
}

TiledFactor adopt_factor(Graph& graph, TiledMatrix l) {
  TiledMatrix logdet = graph.zeros({1, 1}, DType::f64);
  for (Index k = 0; k < l.tile_rows(); ++k) graph.submit(CheckFactor{}, l(k, k), logdet(0, 0));
  return {std::move(l), std::move(logdet)};
}

}  // namespace outcore
