#include "linalg/krylov/certificate.hpp"

#include "kernels/arithmetic.hpp"
#include "kernels/tile/scalar.hpp"
#include "linalg/cholesky/cholesky.hpp"
#include "support/fail.hpp"

namespace outcore {

void certify(Graph& graph, TiledMatrix a, const TiledMatrix& v, const Claim& claim) {
  const double sign = claim.is_above ? 1 : -1;
  const auto shift = [by = sign * claim.border](TileView tile) {
    dispatch(tile.dtype, [&]<class T>(T) {
      for (Index j = 0; j < tile.cols; ++j)
        tile.at<T>(j, j) = scalar_cast<T>(std::real(tile.at<T>(j, j)) + by);
    });
  };
  graph.for_each_tile(a, [&](Tile tile) {
    for (Index k = 0; k < v.tile_cols(); ++k)
      graph.submit(Gemm{Op::none, Op::adjoint, 3 * claim.norm, k == 0 ? -sign : 1}, v(tile.i, k),
                   v(tile.j, k), tile);
    if (tile.i == tile.j) graph.submit(Edit{shift, Access::update}, tile);
  });
  cholesky(
      graph, std::move(a), {.keep = false},
      {.failure =
           "a Cholesky factorization shows that the Krylov method has missed an eigenvalue: pass " OPTION(
               "method=") "direct, or a smaller " OPTION("tolerance")});
}

}  // namespace outcore
