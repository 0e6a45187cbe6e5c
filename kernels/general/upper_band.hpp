#pragma once

#include <array>

#include "kernels/kernel.hpp"

// The steps that take a square A to an upper band B, b columns or rows at a time.

namespace outcore {

/// e ← its part of the identity's columns from `first` on. A product with them copies or transposes exactly.
struct SelectColumns {
  Index first = 0;

  static constexpr KernelTraits traits{.name = "set"};
  static auto access() { return std::array{Access::write}; }
  void operator()(Device& device, TileView e) const;
};

/// QR of the panel's rows from `first` on, which end in b rows of zeros. The panel becomes V, with zeros
/// above.
struct FactorBelow {
  Index first = 0;

  static constexpr KernelTraits traits{.name = "panel qr", .urgent = true};
  static auto access() { return std::array{Access::update, Access::write, Access::write}; }
  [[nodiscard]] double flops(TileView panel, TileView /*l*/, TileView /*r*/) const {
    return 2 * volume(panel.rows - first, panel.cols, panel.cols);
  }
  void operator()(Device& device, TileView panel, TileView l, TileView r) const;
};

/// op(r) is the block of B at (row, col). It goes into the band, in Device::chase's form, of [0 Bᴴ; B 0] with
/// the two halves' rows and columns taken in turn.
struct PlaceInBand {
  Op op = Op::none;
  Index row = 0;
  Index col = 0;

  static constexpr KernelTraits traits{.name = "place", .placement = Placement::host};
  static auto access() { return std::array{Access::read, Access::update}; }
  void operator()(Device& device, TileView r, TileView band) const;
};

}  // namespace outcore
