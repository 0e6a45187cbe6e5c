#pragma once

#include "kernels/tile/tile_view.hpp"

namespace outcore {

/// Blocks of one shape at equal distances in memory, on which a device works side by side.
struct Batch {
  TileView first;
  Index stride = 0;  ///< Neighbouring blocks are this many entries apart.
  Index count = 0;
  int threads = 1;  ///< Only the host uses these.

  [[nodiscard]] TileView operator[](Index index) const { return first.block(index * stride, 0, shape()); }
  [[nodiscard]] Shape shape() const { return {first.rows, first.cols}; }

  /// Returns the block at this offset from each member, which need not lie inside it.
  [[nodiscard]] Batch block(Index row, Index col, Shape size) const {
    return {first.block(row, col, size), stride, count, threads};
  }

  [[nodiscard]] Batch members(Range range) const {
    return {(*this)[range.first], stride, range.size(), threads};
  }
};

/// Panels to be factored as op(panel) = (I − V T Vᴴ) R. Each panel becomes op(R), with zeros in the rest.
struct PanelBatch {
  static constexpr Index widest = 128;

  Op op = Op::none;
  Batch panels;
  Index first_shift = 0;  ///< The first panel lies this many entries further on than `panels` says.
  Batch v;                ///< Each V gets its zeros above the diagonal.
  Batch t;                ///< Each T gets its zeros below the diagonal.
};

}  // namespace outcore
