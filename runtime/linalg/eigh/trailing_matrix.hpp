#pragma once

#include "linalg/common/move_tasks.hpp"
#include "linalg/common/scaling.hpp"
#include "linalg/eigh/sizes.hpp"

namespace outcore {

/// The part of a Hermitian matrix that the reduction to a band of width b has not finished. A step's update
/// is put off until the next step's product needs the tile, so that the two share its trip to the GPU. Only
/// the tiles of the next panel are updated earlier.
///
/// This class orders the visits to the tiles, and its subclasses keep the thin factors, whose notation is in
/// linalg/eigh/band_tasks.hpp. A step is named by its panel's first `column`, and acts on the rows and
/// columns from `first` = `column` + b on. In the panel's tile, the step's b columns start at `offset`.
class TrailingMatrix {
 public:
  TrailingMatrix(const TrailingMatrix&) = delete;
  TrailingMatrix& operator=(const TrailingMatrix&) = delete;
  virtual ~TrailingMatrix() = default;

  /// Copies the step's columns, from their diagonal down, to the panel.
  virtual void take_panel(Index column, Tile panel, Index offset);
  /// Does the rest of the step, once the panel holds its reflectors. `factors` is l = T⁻ᴴ if the band is
  /// wide, and the step's PanelFactors otherwise.
  virtual void apply_panel(Index column, Tile panel, Index offset, Tile factors) = 0;
  virtual void discard() const = 0;

 protected:
  /// The thin factors have `parts` blocks of b columns.
  TrailingMatrix(Graph& graph, TiledMatrix a, const EighSizes& sizes, const TilePreparation& prepare,
                 Index parts);

  [[nodiscard]] TiledMatrix create_thin(Index columns) const;
  [[nodiscard]] Range tiles_from(Index first) const { return {first / tile_, a_.tile_rows()}; }

  /// Calls body(tile) for each tile of the thin factors from the row `first` on.
  template <class Body>
  void for_each_thin_tile(Index first, Body body) const {
    const Range tiles = tiles_from(first);
    for (Index i = tiles.first; i < tiles.end; ++i) body(thin_(i, 0));
  }

  /// Applies the pending update, and adds A Y to X.
  void multiply(Index column);

  Graph& graph_;
  TiledMatrix a_;
  Index b_;
  Index tile_ = a_.tile_shape().rows;
  Tile overlap_ = graph_.create_tile({b_, b_}, a_.dtype());  // This is Yᴴ X.
  TiledMatrix thin_;

 private:
  virtual void copy_to_panel(Tile a, Move move, Tile panel) const = 0;
  /// Applies the pending update to one tile.
  virtual void update_tile(Index column, Tile a) const = 0;
  /// Adds one tile's part of X.
  virtual void multiply_tile(Index first, Tile a) = 0;

  [[nodiscard]] Range panel_tiles(Index column) const;
  [[nodiscard]] bool stays(Index i, Index j, Range columns) const;
  void bring_up_to_date(Index column, Tile a) const;

  const TilePreparation& prepare_;
  Index staying_tiles_;
};

/// Returns the trailing matrix of a run on one place.
std::unique_ptr<TrailingMatrix> make_local_trailing_matrix(Graph& graph, TiledMatrix a,
                                                           const EighSizes& sizes,
                                                           const TilePreparation& prepare);
/// Returns a trailing matrix that several places share.
std::unique_ptr<TrailingMatrix> make_shared_trailing_matrix(Graph& graph, TiledMatrix a,
                                                            const EighSizes& sizes,
                                                            const TilePreparation& prepare);

}  // namespace outcore
