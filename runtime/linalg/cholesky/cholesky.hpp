#pragma once

#include "linalg/common/check_tasks.hpp"
#include "linalg/common/outlet.hpp"

namespace outcore {

/// Version 2 estimates the condition number in the 2-norm. Version 3 checks the pivots from a copy of the
/// diagonal, so that no tile leaves a GPU for that.
inline Index cholesky_version(const Graph& graph) { return graph.sizing().version_of("cholesky", 3); }

struct TiledFactor {
  TiledMatrix l;
  TiledMatrix logdet;  ///< This 1×1 f64 matrix holds log det(L Lᴴ).
};

/// Factors A = L Lᴴ in A's own tiles, as LAPACK's potrf does, in n³/3 flops. A must be Hermitian, with square
/// tiles. The `check` task fails at the first leading minor that is not positive.
///     ◣ . .     Only the tiles on and below the diagonal exist,
///     ■ ◣ .     and only the lower triangle of a diagonal tile is read.
///     ■ ■ ◣
TiledFactor cholesky(Graph& graph, TiledMatrix a, const Outlet& outlet = {}, const CheckPotrf& check = {});

/// Takes a triangular L as a factor. A task fails at the first zero on its diagonal.
TiledFactor adopt_factor(Graph& graph, TiledMatrix l, const CheckFactor& check);

}  // namespace outcore
