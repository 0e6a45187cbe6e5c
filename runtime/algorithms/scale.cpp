#include "algorithms/scale.hpp"

#include "kernels/elementwise.hpp"
#include "kernels/scaling.hpp"

namespace outcore {

Tile measure(Graph& graph, const TiledMatrix& a, bool reloads, bool is_lenient) {
  const Tile largest = graph.zeros({1, 1}, DType::f64)(0, 0);
  const bool frees = reloads && a.tile_rows() * a.tile_cols() > 16;
  // A result for each tile, so that the tiles do not wait for each other.
  const TiledMatrix parts = graph.create_with_tiles({a.tile_rows(), a.tile_cols()}, DType::f64, {1, 1});
  graph.for_each_tile(a, [&](Tile tile) {
    graph.submit(MeasureTile{a.structure(), graph.room().task_threads, is_lenient}, tile,
                 parts(tile.i, tile.j));
    if (frees) graph.discard(tile);
    graph.submit(TakeLargestMagnitude{}, parts(tile.i, tile.j), largest);
    graph.discard(parts(tile.i, tile.j));
  });
  return largest;
}

}  // namespace outcore
