#pragma once

#include <optional>
#include <vector>

#include "graph/graph.hpp"

// Checks an identity between products of matrices, such as A − L Lᴴ = 0, in O(n²): both sides are applied to
// a few random columns Z, on the cores, so that a fault on a GPU cannot vouch for itself.

namespace outcore {

inline constexpr Index probe_columns = 8;

/// A scaled residual must be below this, as in LAPACK's tests.
inline constexpr double residual_limit = 30;

/// op(matrix). A structured matrix takes none or adjoint.
struct ProductFactor {
  const TiledMatrix* matrix = nullptr;
  Op op = Op::none;
  bool reloadable = true;    ///< Its origin holds its values, so a tile is freed after each use.
  bool is_diagonal = false;  ///< The matrix is a real column that stands for its diagonal matrix.

  bool is_permutation = false;  ///< The matrix is an f64 column p, and row i of a product is row p(i).
  std::optional<Part> part;     ///< Only this triangle of a general matrix counts.

  [[nodiscard]] ProductFactor with(Op other) const { return {matrix, other, reloadable}; }
  [[nodiscard]] ProductFactor as_diagonal() const { return {matrix, op, reloadable, true}; }
  [[nodiscard]] ProductFactor as_permutation() const { return {matrix, op, reloadable, false, true}; }
  [[nodiscard]] ProductFactor only(Part triangle) const {
    return {matrix, op, reloadable, false, false, triangle};
  }
};

/// coefficient · factors[0] · factors[1] ⋯; without factors, a multiple of the identity.
struct Term {
  Scalar coefficient = 1;
  std::vector<ProductFactor> factors;
  bool sets_scale = false;
};

/// max |(Σ terms) Z| / (n ε s), where n is the longest sum in any product. NaN if any step has one, or
/// overflows. Throws if it is past the limit by no more than underflow explains.
///
/// s adds up max |term Z| over all terms. For what cancels inside a product F₁ ⋯ Fₖ, each term that sets the
/// scale adds ‖F₁‖∞ ⋯ ‖Fₖ₋₁‖∞ max |Fₖ Z| / √n: rounding errors grow like √n there. The worst case, without
/// that root, would pass a zero matrix as an f32 product from n = 5,000.
///
/// The first term must start with a factor that is a whole matrix. Waits for the graph.
double scaled_residual(Graph& graph, const std::vector<Term>& terms);

/// Returns the scaled residual of Qᴴ Q − I.
inline double loss_of_orthogonality(Graph& graph, const ProductFactor& q) {
  return scaled_residual(graph, {{1, {q.with(Op::adjoint), q}, true}, {-1, {}}});
}

}  // namespace outcore
