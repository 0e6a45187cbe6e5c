#pragma once

#include "linalg/common/move_tasks.hpp"
#include "linalg/common/partial_sums.hpp"

namespace outcore {

/// The steps of the reduction to a band that differ where several places share the matrix. Its tiles never
/// travel. V and W go to every place, each once and on its own, and each place has a partial sum of X = A V.
/// linalg/eigh/band_tasks.hpp has the notation, and a step acts on the rows and columns from `first` on.
class SharedFactors {
 public:
  SharedFactors(Graph& graph, const TiledMatrix& a, Index b);

  /// Does a's part of a Move into the panel, whose columns from `place` on are the step's.
  void copy_to_panel(Tile a, Move move, Tile panel, Index place) const;
  void take_reflectors(Index first, Tile panel, Index place) const;
  /// Adds a tile's part of X.
  void multiply(Index first, Tile a);
  /// Sets one tile of LeanFactors to [V X].
  void collect(Index first, Tile thin);
  /// Sets `overlap` ← Vᴴ X.
  void find_overlap(Index first, const TiledMatrix& thin, Tile overlap);
  /// Takes W from the LeanFactors, and frees them. This step's update is then the pending one.
  void finish_step(Index first, const TiledMatrix& thin);
  /// Applies the pending update.
  void update(Index first, Tile a) const;
  void discard() const;

 private:
  [[nodiscard]] TiledMatrix create_thin(const TiledMatrix& a) const;
  [[nodiscard]] Range tiles_from(Index first) const { return {first / v_.tile_shape().rows, v_.tile_rows()}; }

  Graph& graph_;
  Index b_;
  TiledMatrix v_;
  TiledMatrix pending_v_;
  TiledMatrix pending_w_;
  TiledMatrix passing_;  // These tiles carry columns to the panel, and X to its home.
  PartialSums products_;
  PartialSums overlaps_;
};

}  // namespace outcore
