#include "linalg/cholesky/inverse.hpp"

#include "kernels/arithmetic.hpp"
#include "linalg/common/elementwise_tasks.hpp"

namespace outcore {

// X(i, j) = (I(i, j) − Σ_{j<k≤i} X(i, k) L(k, j)) L(j, j)⁻¹, from the bottom right corner.
// Solving X L = I, rather than L X = I, is what keeps the residual of Xᴴ X small when L is ill-conditioned.
TiledMatrix invert_triangular(Graph& graph, TiledMatrix l, const Outlet& outlet) {
  const Index n = l.tile_rows();
  TiledMatrix x = graph.create(l.shape(), l.dtype(), erase(SetIdentity{})).as(Structure::triangular);
  graph.derive_latest(derived_by(SetIdentity{}));

  graph.for_each({n, n, n}, [&](Index i_from_end, Index j_from_end, Index k_from_end) {
    const auto [i, j, k] = std::array{n - 1 - i_from_end, n - 1 - j_from_end, n - 1 - k_from_end};
    if (j > k || k > i) return;
    if (k == j) {
      graph.submit(Trsm{.side = Side::right}, l(j, j), x(i, j));
      outlet.on_final(x(i, j));
    } else if (k == i) {
      graph.submit(Trmm{.alpha = -1}, x(i, i), l(i, j), x(i, j));
    } else {
      graph.submit(Gemm{.alpha = -1}, x(i, k), l(k, j), x(i, j));
    }
    if (i == k) graph.discard(l(k, j));
    if (j == 0) outlet.after_last_use(graph, x(i, k));
  });
  return x;
}

// Y(i, j) = Σ_{k≥i} X(k, i)ᴴ X(k, j), where column j of X has the norm √Y(j, j).
TiledMatrix triangular_gram(Graph& graph, TiledMatrix x, const Outlet& outlet) {
  const Index n = x.tile_rows();
  TiledMatrix y = graph.create(x.shape(), x.dtype()).as(Structure::hermitian);

  graph.for_each({n, n, n}, [&](Index i, Index j, Index k) {
    if (j > i || i > k) return;
    if (i == j) {
      graph.submit(Herk{.op = Op::adjoint, .beta = k == i ? 0.0 : 1.0, .accuracy = Accuracy::normwise},
                   x(k, j), y(j, j));
    } else if (k == i) {
      graph.submit(Trmm{.op = Op::adjoint}, x(i, i), x(i, j), y(i, j));
    } else {
      graph.submit(Gemm{.op_a = Op::adjoint, .accuracy = Accuracy::normwise}, x(k, i), x(k, j), y(i, j));
    }
    if (i == k) graph.discard(x(k, j));
    if (k == n - 1) outlet.deliver(graph, y(i, j));
  });
  return y;
}

InverseDiagonal inverse_diagonal(Graph& graph, TiledMatrix l, bool keep_inverse_factor,
                                 const Outlet& outlet) {
  TiledMatrix diagonal = graph.zeros({l.shape().rows, 1}, l.dtype());
  const auto add_squares = [&](Tile x) {
    graph.submit(AddColumnSquares{}, x, diagonal(x.j, 0));
    if (x.i == x.j) outlet.deliver(graph, diagonal(x.j, 0));
  };
  TiledMatrix x =
      invert_triangular(graph, std::move(l), {.on_final = add_squares, .keep = keep_inverse_factor});
  return {std::move(diagonal), std::move(x)};
}

}  // namespace outcore
