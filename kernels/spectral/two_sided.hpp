#pragma once

#include <array>

#include "kernels/spectral/panel.hpp"

// One step of the reduction to a band, on the rows and columns from `first` on:
//   Qᴴ A Q = A − V Wᴴ − W Vᴴ,  with Q = I − V T Vᴴ,  Y = V T,  X = A Y  and  W = X − ½ V (Yᴴ X).
// Tiles on the diagonal hold both of their triangles.

namespace outcore {

/// The thin factors beside one row of tiles, as [V W V Y]: then [V W] and [W V] are blocks, and the update of
/// a tile is one gemm. W starts as X.
struct Sides {
  static constexpr Index parts = 4;

  Sides(TileView tile, Index first) : all(tile.from(first, 0)), b(tile.cols / parts) {}

  [[nodiscard]] TileView v() const { return all.columns(0, b); }
  [[nodiscard]] TileView w() const { return all.columns(b, b); }
  [[nodiscard]] TileView second_v() const { return all.columns(2 * b, b); }
  [[nodiscard]] TileView y() const { return all.columns(3 * b, b); }
  [[nodiscard]] TileView vw() const { return all.columns(0, 2 * b); }
  [[nodiscard]] TileView wv() const { return all.columns(b, 2 * b); }

  TileView all;
  Index b;
};

/// V and Y from the panel's columns from `column` on, and X = 0.
struct StartSides {
  Index first = 0;
  Index column = 0;

  static constexpr KernelTraits traits{.name = "spread panel", .urgent = true};
  static auto access() { return std::array{Access::read, Access::read, Access::write}; }
  void operator()(Device& device, TileView panel, TileView factors, TileView tile) const {
    const Sides sides(tile, first);
    const TileView v = panel.block(sides.all.first_row, column, {sides.all.rows, sides.b});
    device.copy(v, sides.v());
    device.copy(v, sides.second_v());
    device.fill(0, sides.w());
    device.gemm(Op::none, Op::none, 1, v, PanelFactors(factors).t, 0, sides.y());
  }
};

/// 2b flops for each entry of a's trailing part.
inline double thin_product_flops(TileView a, Index first, TileView sides) {
  const TileView part = a.from(first, first);
  return 2 * volume(part.rows, part.cols, sides.cols / Sides::parts);
}

/// Xᵢ += Aᵢᵢ Yᵢ
struct MultiplyDiagonalTile {
  Index first = 0;

  static constexpr KernelTraits traits{.name = "product"};
  static auto access() { return std::array{Access::read, Access::update}; }
  [[nodiscard]] double flops(TileView a, TileView row) const { return thin_product_flops(a, first, row); }
  void operator()(Device& device, TileView a, TileView row) const {
    const Sides i(row, first);
    device.gemm(Op::none, Op::none, 1, a.from(first, first), i.y(), 1, i.w());
  }
};

/// Xᵢ += Aᵢⱼ Yⱼ and Xⱼ += Aᵢⱼᴴ Yᵢ
struct MultiplyTile {
  Index first = 0;

  static constexpr KernelTraits traits{.name = "product"};
  static auto access() { return std::array{Access::read, Access::update, Access::update}; }
  [[nodiscard]] double flops(TileView a, TileView row, TileView /*col*/) const {
    return 2 * thin_product_flops(a, first, row);
  }
  void operator()(Device& device, TileView a, TileView row, TileView col) const {
    const Sides i(row, first);
    const Sides j(col, first);
    device.gemm(Op::none, Op::none, 1, a.from(first, first), j.y(), 1, i.w());
    device.gemm(Op::adjoint, Op::none, 1, a.from(first, first), i.y(), 1, j.w());
  }
};

/// m ← β m + Yᵢᴴ Xᵢ
struct AddOverlap {
  Index first = 0;
  double beta = 1;

  static constexpr KernelTraits traits{.name = "overlap", .urgent = true};
  [[nodiscard]] auto access() const { return std::array{Access::read, accumulator_access(beta)}; }
  void operator()(Device& device, TileView row, TileView m) const {
    const Sides i(row, first);
    device.gemm(Op::adjoint, Op::none, 1, i.y(), i.w(), beta, m);
  }
};

/// Wᵢ = Xᵢ − ½ Vᵢ m
struct FinishSides {
  Index first = 0;

  static constexpr KernelTraits traits{.name = "finish sides", .urgent = true};
  static auto access() { return std::array{Access::read, Access::update}; }
  void operator()(Device& device, TileView m, TileView row) const {
    const Sides i(row, first);
    device.gemm(Op::none, Op::none, -0.5, i.v(), m, 1, i.w());
  }
};

/// Aᵢⱼ −= [Vᵢ Wᵢ] [Wⱼ Vⱼ]ᴴ
struct UpdateTile {
  Index first = 0;

  static constexpr KernelTraits traits{.name = "update"};
  static auto access() { return std::array{Access::read, Access::read, Access::update}; }
  [[nodiscard]] double flops(TileView row, TileView /*col*/, TileView a) const {
    return 2 * thin_product_flops(a, first, row);
  }
  void operator()(Device& device, TileView row, TileView col, TileView a) const {
    device.gemm(Op::none, Op::adjoint, -1, Sides(row, first).vw(), Sides(col, first).wv(), 1,
                a.from(first, first));
  }
};

}  // namespace outcore
