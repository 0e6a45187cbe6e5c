#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>

#include "kernels/kernel.hpp"
#include "kernels/tile/tile_view.hpp"
#include "support/mix_bits.hpp"
#include "support/sizes.hpp"

namespace outcore {

class Kernel;
class Derivation;

/// Deals a matrix's columns of tiles, or its rows, out to the places of a Distribution.
struct Pin {
  Index turn = 0;                                 ///< The first column has this turn.
  Index run = std::numeric_limits<Index>::max();  ///< This many successive columns share a turn.
  bool by_rows = false;
};

/// A Graph's record of a matrix, which outlives every task.
struct MatrixLayout {
  int id = 0;
  Shape shape;
  DType dtype = DType::f64;
  Shape tile{1, 1};
  /// Fills a tile that no task has written, whenever it is needed; such a tile never goes to scratch.
  /// Without it, a tile's first task must write it.
  std::shared_ptr<const Kernel> origin;
  /// With this, a GPU makes the origin's tiles itself, instead of fetching them from the host.
  std::shared_ptr<const Derivation> derivation;
  // With either of the next two, the tiles stay at their places, and their tasks come to them.
  std::optional<Pin> pin;
  bool is_spread = false;          ///< Each row and each column of tiles is spread over all of a rank's GPUs.
  bool is_workspace = false;       ///< No task reads what another has left in it.
  bool is_outside_caches = false;  ///< Its maker gives each tile an address on a GPU, which it never leaves.

  [[nodiscard]] bool has_one_tile_row() const { return shape.rows <= tile.rows; }
  [[nodiscard]] bool has_one_tile_column() const { return shape.cols <= tile.cols; }

  /// The bytes of a full tile. Ragged tiles take as many, so that freed space fits the next tile.
  [[nodiscard]] Bytes tile_bytes() const {
    return std::min(tile.rows, shape.rows) * std::min(tile.cols, shape.cols) * size_of(dtype);
  }
};

/// A tile's identity, wherever its data may be.
struct Tile {
  const MatrixLayout* matrix = nullptr;
  Index i = 0;
  Index j = 0;

  /// Returns a view of the tile as it lies at `data`.
  [[nodiscard]] TileView view(std::byte* data = nullptr) const {
    const auto [rows, cols] = matrix->tile;
    const Shape shape{std::min(rows, matrix->shape.rows - i * rows),
                      std::min(cols, matrix->shape.cols - j * cols)};
    return TileView::packed(data, matrix->dtype, shape, i * rows, j * cols);
  }

  friend bool operator==(const Tile&, const Tile&) = default;
};

struct TileHash {
  std::size_t operator()(const Tile& tile) const noexcept {
    return (static_cast<std::uint64_t>(tile.matrix->id) * golden_ratio + tile.i) * golden_ratio + tile.j;
  }
};

/// The tiles along a dimension. An empty dimension has one empty tile, so that size 0 is no special case.
constexpr Index tile_count(Index extent, Index tile) { return std::max<Index>(ceil_div(extent, tile), 1); }

/// The right to a matrix's tiles. It only moves: an algorithm that takes one by value consumes it.
class TiledMatrix {
 public:
  explicit TiledMatrix(const MatrixLayout& layout) : layout_(&layout) {}
  TiledMatrix(TiledMatrix&&) = default;
  TiledMatrix& operator=(TiledMatrix&&) = default;

  [[nodiscard]] Shape shape() const { return layout_->shape; }
  [[nodiscard]] DType dtype() const { return layout_->dtype; }
  [[nodiscard]] Structure structure() const { return structure_; }
  [[nodiscard]] Shape tile_shape() const { return layout_->tile; }
  [[nodiscard]] Index tile_rows() const { return tile_count(shape().rows, tile_shape().rows); }
  [[nodiscard]] Index tile_cols() const { return tile_count(shape().cols, tile_shape().cols); }

  Tile operator()(Index i, Index j) const { return {layout_, i, j}; }

  /// Returns the tile that holds tile (i, j) of op(matrix).
  Tile operator()(Op op, Index i, Index j) const { return op == Op::none ? (*this)(i, j) : (*this)(j, i); }

  /// Returns the same tiles, which then stand for another structure.
  TiledMatrix as(Structure structure) && {
    structure_ = structure;
    return std::move(*this);
  }

 private:
  const MatrixLayout* layout_;
  Structure structure_ = Structure::general;
};

}  // namespace outcore
