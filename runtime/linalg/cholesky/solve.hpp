#pragma once

#include "linalg/common/outlet.hpp"

// Triangular systems, in B's tiles. Each substitution takes n² flops for each column of B.

namespace outcore {

/// Returns Y with L Y = B.
TiledMatrix substitute_forward(Graph& graph, const TiledMatrix& l, TiledMatrix b);

/// Returns X with Lᴴ X = B.
TiledMatrix substitute_backward(Graph& graph, TiledMatrix l, TiledMatrix b, const Outlet& outlet = {});

/// X with L Lᴴ X = B, for an L that is needed again.
TiledMatrix solve_keeping_factor(Graph& graph, const TiledMatrix& l, TiledMatrix b);

/// Returns X with L Lᴴ X = B, as LAPACK's potrs does.
TiledMatrix solve_with_factor(Graph& graph, TiledMatrix l, TiledMatrix b, const Outlet& outlet = {});

}  // namespace outcore
