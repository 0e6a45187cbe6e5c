#pragma once

#include "linalg/eigh/step_models.hpp"

// Bulge chasing, and the use of its reflectors. Device::chase and Device::reflect describe the tiles.

namespace outcore {

struct ChaseBulges {
  SweepRange sweeps;

  static constexpr KernelTraits traits{.name = "chase", .slow = true};
  [[nodiscard]] Parameters parameters() const { return {sweeps.first, sweeps.count}; }
  static auto access() { return std::array{Access::update, Access::write}; }
  [[nodiscard]] double flops(TileView band, TileView /*reflectors*/) const {
    return 6 * volume(sweeps.count, band.cols - sweeps.first - sweeps.count / 2, band.rows);
  }
  [[nodiscard]] double seconds(const DeviceProfile& gpu, TileView band, TileView /*reflectors*/) const {
    return ChaseModel{gpu, band.rows / 2, band.dtype}.seconds(sweeps, band.cols);
  }
  void operator()(Device& device, TileView band, TileView reflectors) const {
    device.fill(0, reflectors);
    device.chase(band, sweeps, reflectors);
  }
};

struct ChaseToBidiagonal {
  SweepRange sweeps;

  static constexpr KernelTraits traits{.name = "chase", .slow = true};
  [[nodiscard]] Parameters parameters() const { return {sweeps.first, sweeps.count}; }
  static auto access() { return std::array{Access::update, Access::write, Access::write}; }
  [[nodiscard]] double flops(TileView band, TileView /*left*/, TileView /*right*/) const {
    return 16 * volume(sweeps.count, band.cols - sweeps.first - sweeps.count / 2, band.rows / 3);
  }
  [[nodiscard]] double seconds(const DeviceProfile& gpu, TileView band, TileView /*left*/,
                               TileView /*right*/) const {
    return ChaseModel{gpu, band.rows / 3, band.dtype, false}.seconds(sweeps, band.cols);
  }
  void operator()(Device& device, TileView band, TileView left, TileView right) const {
    device.fill(0, left);
    device.fill(0, right);
    device.chase_to_bidiagonal(band, sweeps, left, right);
  }
};

/// Applies a block of reflectors one by one.
struct Reflect {
  Index band = 1;

  static constexpr KernelTraits traits{.name = "reflect"};
  [[nodiscard]] Parameters parameters() const { return {band}; }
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
  [[nodiscard]] Parameters parameters() const { return {band}; }
  static auto access() { return std::array{Access::read, Access::write}; }
  static double flops(TileView v, TileView q) { return 4 * volume(v.rows, v.cols, q.cols); }
  void operator()(Device& device, TileView v, TileView q) const {
    device.fill(0, q);
    device.fill(1, q.diagonals(1));
    device.reflect(band, v, q.block(0, 0, {v.rows, q.cols}), q.block(v.rows, 0, {v.rows, q.cols}));
  }
};

/// [new_top; new_bottom] ← q [top; bottom]: twice Reflect's flops, at gemm's rate. A sweep carries an entry
/// up by one row, so q's bottom left block is upper triangular, and its top right one ends `band` above its
/// diagonal.
struct ApplyDense {
  Index band = 1;

  static constexpr Accuracy accuracy = Accuracy::normwise;
  static constexpr KernelTraits traits{.name = "apply block"};
  [[nodiscard]] Parameters parameters() const { return {band}; }
  static auto access() {
    return std::array{Access::read, Access::read, Access::read, Access::write, Access::write};
  }
  static double flops(TileView q, TileView top, TileView /*bottom*/, TileView /*new_top*/,
                      TileView /*new_bottom*/) {
    return 2 * volume(q.rows, q.cols, top.cols);
  }
  void operator()(Blas& device, TileView q, TileView top, TileView bottom, TileView new_top,
                  TileView new_bottom) const {
    const Index g = top.rows;
    const Index cut = g >= 512 ? g / 2 : 0;  // Smaller products would lose more than the zeros save.
    const auto rows = [](TileView a, Range range) { return a.block(range.first, 0, {range.size(), a.cols}); };
    const auto add = [&](Range down, Range across, double beta) {
      if (down.size() == 0) return;
      const bool from_top = across.first < g;
      const bool to_top = down.first < g;
      device.gemm(Op::none, Op::none, 1, q.block(down.first, across.first, {down.size(), across.size()}),
                  rows(from_top ? top : bottom, across.shifted(from_top ? 0 : -g)), beta,
                  rows(to_top ? new_top : new_bottom, down.shifted(to_top ? 0 : -g)));
    };
    add({0, g}, {0, g}, 0);
    add({0, cut}, {g, g + std::min(cut + band, g)}, 1);
    add({cut, g}, {g, 2 * g}, 1);
    add({g, 2 * g}, {g, 2 * g}, 0);
    add({g, g + cut}, {0, g}, 1);
    add({g + cut, 2 * g}, {cut, g}, 1);
  }
};

}  // namespace outcore
