#pragma once

#include <array>
#include <limits>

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
  Range rows;  ///< of the source
  Range cols;
  Index down = 0;  ///< the target's index less the source's
  Index right = 0;
};

/// The part of a Move that lies in both tiles.
struct Paste {
  Move move;
  bool is_first = false;  ///< the target has no value yet

  static constexpr KernelTraits traits{.name = "copy"};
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

}  // namespace outcore
