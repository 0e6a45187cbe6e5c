#pragma once

#include <functional>

#include "graph/graph.hpp"
#include "linalg/common/move_tasks.hpp"

namespace outcore {

/// A block of one matrix on its way into another, whose tiles may have any other shape. Where several
/// transfers share a tile, they must come by rows and then by columns, both ascending.
struct Transfer {
  Move move;
  bool frees_source = true;   ///< Each tile is freed once its last entry has gone.
  bool starts_target = true;  ///< A tile has no value until its first entry comes.
  bool on_host = false;
  std::function<void(Tile)> on_first_use = [](Tile /*source*/) {};
  std::function<void(Tile)> on_complete = [](Tile /*target*/) {};
};

void transfer(Graph& graph, const TiledMatrix& source, const TiledMatrix& target, const Transfer& how);

/// Returns the tiles of that size which hold the indices.
inline Range tiles_over(Range indices, Index size) {
  return indices.size() == 0 ? Range{0, 0} : Range{indices.first / size, ceil_div(indices.end, size)};
}

/// Copies the part of a Move that ends in `target`, from a matrix in tiles of any shape. `source(i, j)` names
/// its tiles. With `starts_target`, the tile that covers the target's corner takes it as unwritten.
template <class Source>
void paste(Graph& graph, const Source& source, Move move, Tile target, bool starts_target) {
  const TileView to = target.view();
  const Range rows = tiles_over(move.rows.within(rows_of(to).shifted(-move.down)), source.tile_shape().rows);
  const Range cols = tiles_over(move.cols.within(cols_of(to).shifted(-move.right)), source.tile_shape().cols);
  for (Index j = cols.first; j < cols.end; ++j) {
    for (Index i = rows.first; i < rows.end; ++i) {
      const TileView from = source(i, j).view();
      const bool has_corner = rows_of(from).within(move.rows).contains(to.first_row - move.down) &&
                              cols_of(from).within(move.cols).contains(to.first_col - move.right);
      graph.submit(Paste{move, starts_target && has_corner}, source(i, j), target);
    }
  }
}

}  // namespace outcore
