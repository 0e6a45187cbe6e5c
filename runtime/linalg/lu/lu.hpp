#pragma once

#include "linalg/lu/slices.hpp"
#include "linalg/lu/trial.hpp"

namespace outcore {

/// Factors a square A = P₀ L₀ P₁ L₁ ⋯ U, with a pair Pₖ Lₖ for each tile column. Unlike in LAPACK's getrf, Lₖ
/// has not had the later swaps, which spares a pass over it.
///     ■ ■ ││││ ■     Finished columns are square tiles. Those being factored are slices: tiles of the full
///     ■ ■ ││││ ■     height and a few columns, within which any two rows can be swapped.
class LuFactors {
 public:
  struct Options {
    bool allow_singular = false;
    /// Adds an LuTrial of that op: none if solve() is to follow, and adjoint for the other two.
    std::optional<Op> trial;
    double magnitude = 0;  ///< ConditionEstimate explains this.
  };

  /// Partial pivoting over whole columns, in 2n³/3 flops. Left-looking: a block of slices stays resident
  /// while the earlier columns of L stream past it.
  LuFactors(Graph& graph, TiledMatrix a, const Options& options);

  /// Returns A⁻¹ B as LAPACK's getrs does, in 2n² flops for each column.
  [[nodiscard]] TiledMatrix substitute(const TiledMatrix& b) const { return substitute(b, {}, false); }

  // Each of these uses the factors up.

  void discard() const;

  /// LAPACK's form, A(p, :) = L U, and the f64 column p.
  std::pair<TiledMatrix, TiledMatrix> pack(const Outlet& factors, const Outlet& permutation);
  [[nodiscard]] TiledMatrix solve(const TiledMatrix& b, const Outlet& outlet);
  /// A⁻ᴴ, in 4n³/3 flops: in this order the substitution that starts from the identity has no swaps, and
  /// keeps its zeros.
  TiledMatrix invert_adjoint(const Outlet& outlet);

  FigureTiles figures;  ///< They are complete once the factors are used up.

 private:
  void factor_column(SliceSpan slices, bool allow_singular);
  [[nodiscard]] TiledMatrix substitute(const TiledMatrix& b, const Outlet& outlet, bool takes_trial) const;
  /// The slices, and the trial's after them if there is one of that op.
  [[nodiscard]] std::vector<Slice> with_trial(SliceSpan slices, std::optional<Op> op) const;
  void judge_trial();
  void swap_rows(Index k, SliceSpan x, bool undo) const;
  // Each of these does step k of a substitution on each slice.
  void apply_l(Index k, SliceSpan x) const;
  void apply_u(Index k, SliceSpan x) const;
  void apply_u_adjoint(Index k, Index top, SliceSpan x) const;
  void apply_l_adjoint(Index k, SliceSpan x) const;

  Graph& graph_;
  TiledMatrix a_;
  LuSizes sizes_;
  Index count_;                           // A has this many tile columns.
  std::vector<std::vector<Tile>> moves_;  // Each slice of each tile column has its row swaps here.
  std::optional<LuTrial> trial_;
};

}  // namespace outcore
