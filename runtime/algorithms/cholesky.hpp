#pragma once

#include "algorithms/outlet.hpp"
#include "kernels/checks.hpp"

namespace outcore {

struct TiledFactor {
  TiledMatrix l;
  TiledMatrix logdet;  ///< 1×1 f64: log det(L Lᴴ)
};

/// A = L Lᴴ for a Hermitian A, in A's tiles. n³/3 flops.
/// A `check` task fails at the first leading minor that is not positive.
TiledFactor cholesky(Graph& graph, TiledMatrix a, const Outlet& outlet = {}, const CheckPotrf& check = {});

/// Takes a triangular L as a factor. A task fails at the first zero on its diagonal.
TiledFactor adopt_factor(Graph& graph, TiledMatrix l);

}  // namespace outcore
