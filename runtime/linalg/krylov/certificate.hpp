#pragma once

#include "graph/graph.hpp"

namespace outcore {

/// The claim that at most k eigenvalues of A lie beyond `border`, which k orthonormal vectors V stand for.
struct Claim {
  bool is_above = true;
  double border = 0;
  double norm = 0;  ///< This is about ‖A‖₂.
};

/// Proves the claim, or has a task throw NotPositiveDefinite. If border I − A + 3 norm V Vᴴ is positive
/// definite, then border I − A is so on the n − k dimensions orthogonal to V. The proof takes n³/3 flops, and
/// consumes A.
void certify(Graph& graph, TiledMatrix a, const TiledMatrix& v, const Claim& claim);

}  // namespace outcore
