#pragma once

#include "algorithms/lu/slices.hpp"

namespace outcore {

/// A = P₀ L₀ P₁ L₁ ⋯ U, with a pair for each tile column. Lₖ has not had the later swaps, which spares a pass
/// over it.
class LuFactors {
 public:
  /// Partial pivoting over whole columns, in 2n³/3 flops. Left-looking: a block of slices stays resident
  /// while the earlier columns of L stream past it.
  LuFactors(Graph& graph, TiledMatrix a, bool allow_singular = false);

  /// A⁻¹ B. 2n² flops for each column.
  [[nodiscard]] TiledMatrix substitute(const TiledMatrix& b, const Outlet& outlet = {}) const;

  // Each of these uses the factors up.

  void discard() const;

  /// LAPACK's form, A(p, :) = L U, and the f64 column p.
  std::pair<TiledMatrix, TiledMatrix> pack(const Outlet& factors, const Outlet& permutation) &&;
  [[nodiscard]] TiledMatrix solve(const TiledMatrix& b, const Outlet& outlet) const&&;
  /// A⁻ᴴ, in 4n³/3 flops: in this order the substitution that starts from the identity has no swaps, and
  /// keeps its zeros.
  TiledMatrix invert_adjoint(const Outlet& outlet) &&;

  // 1×1 f64 matrices:
  TiledMatrix logdet;
  TiledMatrix angle;  ///< arg det A
  TiledMatrix rcond;

 private:
  void factor_column(SliceSpan slices, bool allow_singular);
  void swap_rows(Index k, SliceSpan x, bool undo) const;
  // Step k of a substitution, on each slice.
  void apply_l(Index k, SliceSpan x) const;
  void apply_u(Index k, SliceSpan x) const;
  void apply_u_adjoint(Index k, Index top, SliceSpan x) const;
  void apply_l_adjoint(Index k, SliceSpan x) const;

  Graph& graph_;
  TiledMatrix a_;
  LuShapes shapes_;
  Index count_;                           // of tile columns
  std::vector<std::vector<Tile>> moves_;  // for each tile column, those of its slices
};

}  // namespace outcore
