#pragma once

#include "linalg/common/outlet.hpp"

// Triangular systems, in B's tiles. Each substitution takes n² flops for each column of B.

namespace outcore {

/// Returns Y with L Y = B, for an L that is needed again.
TiledMatrix substitute_forward(Graph& graph, const TiledMatrix& l, TiledMatrix b);

/// Does one tile's part of B ← L⁻¹ B, for a B of one column of tiles. Each tile of L must come after
/// those to its left, and after the diagonal tile above it.
void substitute_with_tile(Graph& graph, Tile l, const TiledMatrix& b);

/// Returns X with op(L) X = B for op none or adjoint, as BLAS's trsm does.
TiledMatrix substitute(Graph& graph, TiledMatrix l, Op op, TiledMatrix b, const Outlet& outlet = {});

/// Returns X with L Lᴴ X = B, for an L that is needed again. The tasks depend on the machine, so they must
/// follow Graph::seal().
TiledMatrix solve_keeping_factor(Graph& graph, const TiledMatrix& l, TiledMatrix b);

/// Returns X with L Lᴴ X = B, as LAPACK's potrs does.
TiledMatrix solve_with_factor(Graph& graph, TiledMatrix l, TiledMatrix b, const Outlet& outlet = {});

}  // namespace outcore
