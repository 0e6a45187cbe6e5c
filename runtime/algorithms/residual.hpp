#pragma once

#include <vector>

#include "graph/graph.hpp"

// Checks an identity between products of matrices, such as A − L Lᴴ = 0, in O(n²): both sides are applied to
// a few columns Z of random signs, on the cores, so that a fault on a GPU cannot vouch for itself.
// max |E Z| is at most ‖E‖∞, and a single wrong entry of E always shows in full.

namespace outcore {

inline constexpr Index probe_columns = 8;

/// op(matrix). A structured matrix takes none or adjoint.
struct Factor {
  const TiledMatrix* matrix = nullptr;
  Op op = Op::none;
  bool reloadable = true;  ///< its origin holds its values, so a tile is freed after each use

  [[nodiscard]] Factor with(Op other) const { return {matrix, other, reloadable}; }
};

/// coefficient · factors[0] · factors[1] ⋯; without factors, a multiple of the identity.
struct Term {
  Scalar coefficient = 1;
  std::vector<Factor> factors;
  bool sets_scale = false;
};

/// max |(Σ terms) Z| / (n ε s), where n is the longest sum in any product, and s adds up |coefficient| Π
/// ‖factor‖∞ over the terms that set the scale. A NaN anywhere gives NaN. The first term must have a factor.
/// Waits for the graph.
double scaled_residual(Graph& graph, const std::vector<Term>& terms);

}  // namespace outcore
