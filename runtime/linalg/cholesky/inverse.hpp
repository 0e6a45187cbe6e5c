#pragma once

#include "linalg/common/outlet.hpp"

// The two steps from a Cholesky factor to the inverse: (L Lᴴ)⁻¹ = Xᴴ X with X = L⁻¹.
// Each frees an input tile at its last use, so the result grows into the memory that the input leaves.

namespace outcore {

/// Returns X = L⁻¹ for a triangular L, as LAPACK's trtri does, in n³/3 flops.
TiledMatrix invert_triangular(Graph& graph, TiledMatrix l, const Outlet& outlet = {});

/// Returns the Hermitian Xᴴ X for an X from invert_triangular(), as LAPACK's lauum does, in n³/3 flops.
TiledMatrix triangular_gram(Graph& graph, TiledMatrix x, const Outlet& outlet = {});

struct InverseDiagonal {
  TiledMatrix diagonal;
  TiledMatrix inverse_factor;  ///< This X has values only if it was to be kept.
};

/// The diagonal of (L Lᴴ)⁻¹: the squared column norms of X. n³/3 flops.
InverseDiagonal inverse_diagonal(Graph& graph, TiledMatrix l, bool keep_inverse_factor, const Outlet& outlet);

}  // namespace outcore
