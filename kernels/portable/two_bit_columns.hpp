#pragma once

#include "kernels/portable/numbers.hpp"

namespace outcore {

/// A block whose entries take two bits each, carried in a tile of f64. Each column of that tile has the four
/// values that its codes stand for, and then the bytes of the codes, with the first code in the lowest bits.
struct TwoBitColumns {
  static constexpr Index values = 4;

  /// Returns the rows of a tile that holds so many codes in each column, wherever in a byte they start.
  static constexpr Index tile_rows_for(Index codes) { return values + (codes + 3 + 31) / 32; }

  portable::Block<double> tile;
  int skipped = 0;          ///< This many codes of each column's first byte come before the block.
  bool transposes = false;  ///< The tile's columns are the block's rows.

  OUTCORE_PORTABLE double operator()(Index i, Index j) const {
    const Index column = transposes ? i : j;
    const auto code = static_cast<std::uint64_t>((transposes ? j : i) + skipped);
    const unsigned byte = reinterpret_cast<const std::uint8_t*>(&tile(values, column))[code / 4];
    return tile(byte >> code % 4 * 2 & 3U, column);
  }
};

}  // namespace outcore
