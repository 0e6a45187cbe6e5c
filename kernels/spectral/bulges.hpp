#pragma once

#include <array>

#include "kernels/kernel.hpp"

// Bulge chasing, and the use of its reflectors. Device::chase and Device::reflect describe the tiles.

namespace outcore {

struct Chase {
  Sweeps sweeps;

  static constexpr KernelTraits traits{.name = "chase", .slow = true};
  static auto access() { return std::array{Access::update, Access::write}; }
  [[nodiscard]] double flops(TileView band, TileView /*reflectors*/) const {
    return 6 * volume(sweeps.count, band.cols - sweeps.first - sweeps.count / 2, band.rows);
  }
  void operator()(Device& device, TileView band, TileView reflectors) const {
    device.fill(0, reflectors);
    device.chase(band, sweeps, reflectors);
  }
};

/// Applies a block of reflectors one by one.
struct Reflect {
  Index band = 1;

  static constexpr KernelTraits traits{.name = "reflect"};
  static auto access() { return std::array{Access::read, Access::update, Access::update}; }
  static double flops(TileView v, TileView top, TileView /*bottom*/) {
    return 4 * volume(v.rows, v.cols, top.cols);
  }
  void operator()(Device& device, TileView v, TileView top, TileView bottom) const {
    device.reflect(band, v, top, bottom);
  }
};

/// q ← the product of a block of reflectors, as a dense matrix of twice its order.
struct FormDense {
  Index band = 1;

  static constexpr KernelTraits traits{.name = "form block"};
  static auto access() { return std::array{Access::read, Access::write}; }
  static double flops(TileView v, TileView q) { return 4 * volume(v.rows, v.cols, q.cols); }
  void operator()(Device& device, TileView v, TileView q) const {
    device.fill(0, q);
    device.fill(1, q.diagonals(1));
    device.reflect(band, v, q.block(0, 0, {v.rows, q.cols}), q.block(v.rows, 0, {v.rows, q.cols}));
  }
};

/// [new_top; new_bottom] ← q [top; bottom]: twice Reflect's flops, at gemm's rate.
struct ApplyDense {
  static constexpr KernelTraits traits{.name = "apply block"};
  static auto access() {
    return std::array{Access::read, Access::read, Access::read, Access::write, Access::write};
  }
  static double flops(TileView q, TileView top, TileView /*bottom*/, TileView /*new_top*/,
                      TileView /*new_bottom*/) {
    return 2 * volume(q.rows, q.cols, top.cols);
  }
  void operator()(Device& device, TileView q, TileView top, TileView bottom, TileView new_top,
                  TileView new_bottom) const {
    const Index half = top.rows;
    for (const auto& [row, result] : {std::pair{Index{0}, new_top}, std::pair{half, new_bottom}}) {
      device.gemm(Op::none, Op::none, 1, q.block(row, 0, {half, half}), top, 0, result);
      device.gemm(Op::none, Op::none, 1, q.block(row, half, {half, half}), bottom, 1, result);
    }
  }
};

}  // namespace outcore
