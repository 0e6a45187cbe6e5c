#include "algorithms/eigh/scale.hpp"

#include "kernels/spectral/scaling.hpp"

namespace outcore {

Tile scale_to_one(Graph& graph, const TiledMatrix& a) {
  const Tile largest = graph.zeros({1, 1}, DType::f64)(0, 0);
  // A result for each tile, so that the tiles do not wait for each other.
  const TiledMatrix parts = graph.create_with_tiles({a.tile_rows(), a.tile_cols()}, DType::f64, {1, 1});
  graph.for_each_tile(a, [&](Tile tile) {
    graph.submit(MeasureTile{}, tile, parts(tile.i, tile.j));
    graph.submit(TakeLargestMagnitude{}, parts(tile.i, tile.j), largest);
    graph.discard(parts(tile.i, tile.j));
  });
  graph.for_each_tile(a, [&](Tile tile) { graph.submit(ScaleTile{}, largest, tile); });
  return largest;
}

}  // namespace outcore
