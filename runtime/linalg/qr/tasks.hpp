#pragma once

#include "kernels/kernel.hpp"

// QR on panels: tiles of a block's full height. A panel's reflectors start at the row of its first column,
// and its l is that of linalg/common/block_reflector.hpp.

namespace outcore {

/// `upper` gets the panel's columns of R, with their zeros, and the panel its reflectors.
struct FactorQrPanel {
  static constexpr KernelTraits traits{.name = "panel qr", .urgent = true};
  static auto access() { return std::array{Access::update, Access::write, Access::write}; }
  static double flops(TileView panel, TileView /*l*/, TileView /*upper*/) {
    return 2 * volume(panel.from(panel.first_col, 0).rows, panel.cols, panel.cols);
  }
  static double seconds(const DeviceProfile& gpu, TileView panel, TileView l, TileView upper) {
    return panel_seconds(gpu, panel.from(panel.first_col, 0), flops(panel, l, upper));
  }
  void operator()(Device& device, TileView panel, TileView l, TileView upper) const;
};

/// c ← op(the panel's reflectors) c
struct ReflectPanel {
  Op op = Op::none;

  static constexpr Accuracy accuracy = Accuracy::normwise;
  static constexpr KernelTraits traits{.name = "reflect panel"};
  [[nodiscard]] Parameters parameters() const { return {op}; }
  static auto access() { return std::array{Access::read, Access::read, Access::update, Access::write}; }
  static double flops(TileView panel, TileView /*l*/, TileView c, TileView /*work*/) {
    return 4 * volume(panel.from(panel.first_col, 0).rows, panel.cols, c.cols);
  }
  /// The products are narrow, and a small triangular solve lies between them.
  static double seconds(const DeviceProfile& gpu, TileView panel, TileView l, TileView c, TileView work) {
    return product_seconds(gpu, flops(panel, l, c, work), c.dtype) + 2e-4;
  }
  void operator()(Blas& device, TileView panel, TileView l, TileView c, TileView work) const;
};

/// d ← `sign` times the diagonal matrix of the phases on the diagonal of r; that of zero is 1.
struct TakePhases {
  double sign = 1;

  static constexpr KernelTraits traits{.name = "phases", .placement = Placement::host};
  [[nodiscard]] Parameters parameters() const { return {sign}; }
  static auto access() { return std::array{Access::read, Access::write}; }
  void operator()(Device& device, TileView r, TileView d) const;
};

/// r ← dᴴ r, whose diagonal is then real.
struct RemovePhases {
  static constexpr KernelTraits traits{.name = "phases", .placement = Placement::host};
  static auto access() { return std::array{Access::read, Access::update}; }
  void operator()(Device& device, TileView d, TileView r) const;
};

}  // namespace outcore
