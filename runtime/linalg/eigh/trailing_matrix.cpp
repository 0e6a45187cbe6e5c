#include "linalg/eigh/trailing_matrix.hpp"

#include "linalg/common/tile_order.hpp"
#include "linalg/common/transfer.hpp"

namespace outcore {

TrailingMatrix::TrailingMatrix(Graph& graph, TiledMatrix a, const EighSizes& sizes,
                               const TilePreparation& prepare, Index parts)
    : graph_(graph),
      a_(std::move(a)),
      b_(sizes.first_band()),
      thin_(create_thin(parts * b_)),
      prepare_(prepare),
      staying_tiles_(sizes.staying_tiles()) {
  graph.spread(a_);
}

TiledMatrix TrailingMatrix::create_thin(Index columns) const {
  return graph_.create_with_tiles({a_.shape().rows, columns}, a_.dtype(), {tile_, columns});
}

void TrailingMatrix::take_panel(Index column, Tile panel, Index offset) {
  const Index n = a_.shape().rows;
  const Index first = column + b_;
  const Move move{{column, n}, {column, std::min(first, n)}, 0, offset - column};
  const Range tiles = panel_tiles(column);
  for (Index j = tiles.first; j < tiles.end; ++j) {
    for (Index i = j; i < a_.tile_rows(); ++i) {
      bring_up_to_date(column, a_(i, j));
      copy_to_panel(a_(i, j), move, panel);
      if (cols_of(a_(i, j).view()).end <= first) graph_.discard(a_(i, j));
    }
  }
}

void TrailingMatrix::multiply(Index column) {
  const Index first = column + b_;
  const Index updated = panel_tiles(column).end;
  const Range tiles = tiles_from(first);
  for_each_by_antidiagonals(tiles, Structure::hermitian, [&](Index i, Index j) {
    if (j >= updated) bring_up_to_date(column, a_(i, j));
    multiply_tile(first, a_(i, j));
    if (!stays(i, j, tiles)) graph_.release(a_(i, j));
  });
}

Range TrailingMatrix::panel_tiles(Index column) const {
  return tiles_over({column, std::min(column + b_, a_.shape().rows)}, tile_);
}

// Fast memory keeps the tile column of the panel, which each step uses twice, and then the tiles nearest the
// bottom right corner. Left to itself, the cache would keep as many, but miss all the others in one run,
// during which the arithmetic could only wait.
bool TrailingMatrix::stays(Index i, Index j, Range columns) const {
  const Index after = columns.end - 1 - j;
  const Index ahead = j == columns.first ? 0 : columns.size() + after * (after + 1) / 2;
  return ahead + (i - j) < staying_tiles_;
}

void TrailingMatrix::bring_up_to_date(Index column, Tile a) const {
  if (column > 0) return update_tile(column, a);
  if (prepare_) prepare_(a);
}

}  // namespace outcore
