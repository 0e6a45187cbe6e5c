#pragma once

#include <array>
#include <vector>

#include "linalg/eigh/sizes.hpp"

namespace outcore {

/// Some eigenvectors on their way back to the original basis, in tiles of a group's height. Zeros pad them to
/// one more whole row of tiles. A product cannot overwrite its operand, so each tile has two identities, of
/// which one is current.
class VectorSlab {
 public:
  VectorSlab(Graph& graph, const EighSizes& sizes, Index columns)
      : versions_{create(graph, sizes, columns), create(graph, sizes, columns)}, current_(sizes.groups + 1) {}

  [[nodiscard]] Shape shape() const { return versions_[0].shape(); }
  [[nodiscard]] Shape tile_shape() const { return versions_[0].tile_shape(); }
  [[nodiscard]] Index tile_rows() const { return versions_[0].tile_rows(); }
  [[nodiscard]] Index tile_cols() const { return versions_[0].tile_cols(); }

  Tile operator()(Index i, Index j) const { return versions_.at(current_[i])(i, j); }
  [[nodiscard]] Tile next(Index i, Index j) const { return versions_.at(1 - current_[i])(i, j); }

  /// Makes row i's next tiles current. The old ones are the caller's to discard.
  void advance(Index i) { current_[i] = 1 - current_[i]; }

  /// Creates a matrix of `count` rows of such tiles.
  [[nodiscard]] TiledMatrix create_rows(Graph& graph, Index count) const {
    return create(graph, {count * tile_shape().rows, shape().cols}, versions_[0].dtype(), tile_shape());
  }

 private:
  static TiledMatrix create(Graph& graph, const EighSizes& sizes, Index columns) {
    return create(graph, {(sizes.groups + 1) * sizes.group, columns}, sizes.dtype,
                  {sizes.group, sizes.slab_tile});
  }

  /// Each place has columns of its own, and the reflectors go to all.
  static TiledMatrix create(Graph& graph, Shape shape, DType dtype, Shape tile) {
    TiledMatrix rows = graph.create_with_tiles(shape, dtype, tile);
    graph.pin(rows(0, 0), {.run = 1});
    return rows;
  }

  std::array<TiledMatrix, 2> versions_;
  std::vector<int> current_;
};

}  // namespace outcore
