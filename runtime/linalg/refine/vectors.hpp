#pragma once

#include "graph/graph.hpp"
#include "linalg/refine/columns.hpp"

// Refinement's vectors are matrices of one tile column, on which the cores work tile by tile.

namespace outcore {

template <class Body, Access... how>
struct VectorStep {
  Body body;

  static constexpr KernelTraits traits{.name = "vectors", .placement = Placement::host};
  static auto access() { return std::array{how...}; }
  void operator()(Device& /*device*/, auto... tiles) const { body(tiles...); }
};

struct TileColumn {
  const TiledMatrix& matrix;
  Index j = 0;
};

inline Tile tile_in_row(TileColumn column, Index i) { return column.matrix(i, column.j); }
inline Tile tile_in_row(const TiledMatrix& vectors, Index i) { return vectors(i, 0); }
inline Tile tile_in_row(Tile for_all_rows, Index /*i*/) { return for_all_rows; }

/// Submits body(tiles…) for each row of the first operand's tiles. Any other operand may be a single tile.
template <Access... how, class Body>
void for_each_row(Graph& graph, const Body& body, const TiledMatrix& first, const auto&... others) {
  for (Index i = 0; i < first.tile_rows(); ++i)
    graph.submit(VectorStep<std::decay_t<Body>, how...>{body}, first(i, 0), tile_in_row(others, i)...);
}

/// Returns vectors of zeros.
TiledMatrix create_vectors(Graph& graph, Shape shape, DType dtype);
TiledMatrix copy_columns(Graph& graph, const TiledMatrix& vectors, Range columns);

/// Returns an f64 row with the largest magnitude in each column; a NaN wins.
Tile largest_in_columns(Graph& graph, const TiledMatrix& vectors);

/// Waits for the vectors, and gives every rank a copy.
Columns await_columns(Graph& graph, TiledMatrix vectors);
/// Returns tiles with the entries of `columns`, which must be the same on every rank.
TiledMatrix to_tiles(Graph& graph, Columns columns);

}  // namespace outcore
