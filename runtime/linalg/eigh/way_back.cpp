#include "linalg/eigh/way_back.hpp"

#include "linalg/common/transfer.hpp"
#include "linalg/eigh/chase.hpp"

namespace outcore {
namespace {

void deliver(Graph& graph, const VectorSlab& z, const WayBack::Destination& to) {
  const TiledMatrix& vectors = to.vectors;
  const Move move{{0, vectors.shape().rows}, {0, z.shape().cols}, 0, to.first_column};
  const Range columns = move.cols.shifted(to.first_column);
  const Range tiles = tiles_over(columns, vectors.tile_shape().cols);
  Index freed = 0;
  const auto free_rows_before = [&](Index end) {
    for (; freed < end; ++freed) {
      for (Index j = 0; j < z.tile_cols(); ++j) graph.discard(z(freed, j));
    }
  };
  for (Index i = 0; i < vectors.tile_rows(); ++i) {
    for (Index j = tiles.first; j < tiles.end; ++j) {
      const Tile tile = vectors(i, j);
      paste(graph, z, move, tile, true);
      if (cols_of(tile.view()).end <= columns.end) to.outlet.deliver(graph, tile);
    }
    free_rows_before(rows_of(vectors(i, 0).view()).end / z.tile_shape().rows);
  }
  free_rows_before(z.tile_rows());
}

}  // namespace

void WayBack::take(Graph& graph, const EighSizes& sizes, VectorSlab& z, const Destination& to) const {
  graph.begin_stage("back through chase");
  apply_chase_reflectors(graph, chase, sizes, z);
  narrowing.apply(graph, z);
  graph.begin_stage("back through band");
  band.apply(graph, z);
  graph.begin_stage("deliver");
  deliver(graph, z, to);
}

void WayBack::discard(Graph& graph) const {
  graph.discard_all(chase);
  narrowing.discard(graph);
  band.discard(graph);
}

}  // namespace outcore
