#pragma once

#include "linalg/eigh/sizes.hpp"

namespace outcore {

/// Gathers the updates of several steps of the reduction to a band, so that one product with a long inner
/// dimension applies them, as LAPACK's latrd does for single columns. Meanwhile A is stale, and stands for
/// A − H Gᴴ with H = [V₁ W₁ V₂ W₂ ⋯] and G = [W₁ V₁ W₂ V₂ ⋯]. Each step is named by its panel's first column.
class DelayedUpdates {
 public:
  DelayedUpdates(Graph& graph, const EighSizes& sizes, Index tile);

  /// Updates a tile of A, if this step is the one that catches up.
  void update(Index column, Tile a) const;
  /// Corrects the columns of the panel from `offset` on, which were copied from the stale A.
  void correct_panel(Index column, Tile panel, Index offset) const;
  /// Corrects X = A Y in the step's ThinFactors.
  void correct_product(Index column, const TiledMatrix& thin) const;
  /// Adds the step's finished ThinFactors to H and G.
  void add(Index column, const TiledMatrix& thin) const;
  void discard() const;

 private:
  Graph& graph_;
  Index band_;
  Index delay_;
  Index tile_;
  TiledMatrix history_;  // Each tile has its rows of H, and then those of G.
  Tile coefficients_;    // This is Gᴴ Y.
};

}  // namespace outcore
