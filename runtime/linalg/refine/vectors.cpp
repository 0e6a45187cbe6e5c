#include "linalg/refine/vectors.hpp"

#include "kernels/tile/conversion.hpp"
#include "kernels/tile/scalar.hpp"

namespace outcore {

using enum Access;

TiledMatrix create_vectors(Graph& graph, Shape shape, DType dtype) {
  return graph.create_with_tiles(shape, dtype, {graph.sizing().tile, shape.cols},
                                 erase(SetIdentity{.diagonal = 0}));
}

TiledMatrix copy_columns(Graph& graph, const TiledMatrix& vectors, Range columns) {
  TiledMatrix part = create_vectors(graph, {vectors.shape().rows, columns.size()}, vectors.dtype());
  for_each_row<read, write>(
      graph, [=](TileView from, TileView to) { convert_block(from.columns(columns.first, to.cols), to); },
      vectors, part);
  return part;
}

Tile largest_in_columns(Graph& graph, const TiledMatrix& vectors) {
  const Tile largest = create_vectors(graph, {1, vectors.shape().cols}, DType::f64)(0, 0);
  const auto raise = [](TileView x, TileView row) {
    for (Index j = 0; j < x.cols; ++j)
      row.at<double>(0, j) = max_or_nan(row.at<double>(0, j), largest_of(x.columns(j, 1)));
  };
  for_each_row<read, update>(graph, raise, vectors, largest);
  return largest;
}

// Tasks share the columns that they use, since an error may unwind this thread while they run.
Columns await_columns(Graph& graph, TiledMatrix vectors) {
  const auto columns = std::make_shared<Columns>(vectors.shape(), vectors.dtype());
  graph.for_each_tile(vectors, [&](Tile tile) {
    graph.submit(Inspect{[columns](TileView view) { convert_block(view, columns->beside(view)); }}, tile);
    graph.discard(tile);
  });
  graph.wait();
  return std::move(*columns);
}

// As the tiles' origin, the columns would live as long as the graph.
TiledMatrix to_tiles(Graph& graph, Columns columns) {
  const auto shared = std::make_shared<const Columns>(std::move(columns));
  const TileView all = shared->view();
  TiledMatrix vectors = create_vectors(graph, {all.rows, all.cols}, all.dtype);
  for_each_row<write>(
      graph, [shared](TileView tile) { convert_block(shared->beside(tile), tile); }, vectors);
  return vectors;
}

}  // namespace outcore
