#pragma once

#include "kernels/kernel.hpp"

// Kernels that set or move entries, wherever the arithmetic runs.

namespace outcore {

inline Range rows_of(TileView tile) { return {tile.first_row, tile.first_row + tile.rows}; }
inline Range cols_of(TileView tile) { return {tile.first_col, tile.first_col + tile.cols}; }

struct Clear {
  static constexpr KernelTraits traits{.name = "clear"};
  static auto access() { return std::array{Access::write}; }
  void operator()(Device& device, TileView a) const { device.fill(0, a); }
};

/// Which entries of a source matrix go where in a target matrix.
struct Move {
  Range rows;  ///< These rows and columns are the source's.
  Range cols;
  Index down = 0;  ///< This is the target's index less the source's.
  Index right = 0;
};

/// The part of a Move that lies in both tiles.
struct Paste {
  Move move;
  bool is_first = false;  ///< The target has no value yet.

  static constexpr KernelTraits traits{.name = "copy"};
  [[nodiscard]] Parameters parameters() const {
    return {move.rows.first, move.cols.first, move.down, move.right};
  }
  [[nodiscard]] auto access() const {
    return std::array{Access::read, is_first ? Access::write : Access::update};
  }
  void operator()(Device& device, TileView source, TileView target) const {
    const Range rows = move.rows.within(rows_of(source)).within(rows_of(target).shifted(-move.down));
    const Range cols = move.cols.within(cols_of(source)).within(cols_of(target).shifted(-move.right));
    const Shape shape{rows.size(), cols.size()};
    device.copy(source.block(rows.first - source.first_row, cols.first - source.first_col, shape),
                target.block(rows.first + move.down - target.first_row,
                             cols.first + move.right - target.first_col, shape));
  }
};

/// e ← its part of the identity's columns from `first` on. A product with them copies or transposes exactly.
struct SelectColumns {
  Index first = 0;

  static constexpr KernelTraits traits{.name = "set"};
  [[nodiscard]] Parameters parameters() const { return {first}; }
  static auto access() { return std::array{Access::write}; }
  void operator()(Device& device, TileView e) const {
    device.fill(0, e);
    const Range ones = rows_of(e).within({first, first + e.cols});
    if (ones.size() > 0)
      device.fill(
          1, e.block(ones.first - e.first_row, ones.first - first, {ones.size(), ones.size()}).diagonals(1));
  }
};

/// A column ← the diagonal of a square tile.
struct TakeDiagonal {
  static constexpr KernelTraits traits{.name = "copy"};
  static auto access() { return std::array{Access::read, Access::write}; }
  void operator()(Device& device, TileView a, TileView column) const {
    device.copy(a.diagonals(1), TileView::packed(column.data, column.dtype, {1, column.rows}));
  }
};

}  // namespace outcore
