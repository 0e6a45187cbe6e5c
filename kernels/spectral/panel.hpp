#pragma once

#include <array>

#include "kernels/kernel.hpp"

// The panels of the reduction to a band. kernels/block_reflector.hpp has the notation.

namespace outcore {

/// The small results of one step of the reduction to a band: the four b × b blocks of one tile.
struct PanelFactors {
  static Shape shape(Index b) { return {2 * b, 2 * b}; }

  explicit PanelFactors(TileView tile)
      : b(tile.cols / 2),
        band(tile.columns(0, b)),
        r(tile.block(b, 0, {b, b})),
        l(tile.block(0, b, {b, b})),
        t(tile.block(b, b, {b, b})) {}

  Index b;
  TileView band;  ///< the diagonal block on top of r
  TileView r;
  TileView l;  ///< T⁻ᴴ
  TileView t;
};

/// The b columns of `panel` from `column` on hold a block column of the matrix from its diagonal, at `row`,
/// down to row n, and at least 2b rows of zeros after that. They become V, and the band gets its b columns.
struct FactorPanel {
  Index row = 0;
  Index column = 0;

  static constexpr KernelTraits traits{.name = "panel qr", .urgent = true};
  static auto access() { return std::array{Access::update, Access::write, Access::update}; }
  [[nodiscard]] double flops(TileView /*panel*/, TileView /*factors*/, TileView band) const {
    return 2 * volume(band.cols - row, band.rows / 2, band.rows / 2);
  }
  void operator()(Device& device, TileView panel, TileView factors, TileView band) const;
};

/// t ← the T of the reflectors in v's rows from `row` on.
struct FormBlockFactor {
  Index row = 0;

  static constexpr KernelTraits traits{.name = "block factor"};
  static auto access() { return std::array{Access::read, Access::write, Access::write}; }
  [[nodiscard]] double flops(TileView v, TileView /*work*/, TileView /*t*/) const {
    return 2 * volume(v.rows - row, v.cols, v.cols);
  }
  void operator()(Device& device, TileView v, TileView work, TileView t) const;
};

}  // namespace outcore
