#pragma once

#include "kernels/arithmetic.hpp"

// One step of the reduction to a band, on the rows and columns from `first` on:
//   Qᴴ A Q = A − V Wᴴ − W Vᴴ,  with Q = I − V T Vᴴ,  Y = V T,  X = A Y  and  W = X − ½ V (Yᴴ X).
// Tiles on the diagonal hold both of their triangles.

namespace outcore {

// The panels of the reduction to a band. linalg/common/block_reflector.hpp has the notation.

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
  TileView band;  ///< This is the diagonal block on top of r.
  TileView r;
  TileView l;  ///< This is T⁻ᴴ.
  TileView t;
};

/// The b columns of `panel` from `column` on hold a block column of the matrix from its diagonal, at `row`,
/// down to row n, and at least 2b rows of zeros after that. They become V, and the band gets its b columns.
struct FactorPanel {
  Index row = 0;
  Index column = 0;

  static constexpr KernelTraits traits{.name = "panel qr", .urgent = true};
  [[nodiscard]] Parameters parameters() const { return {row, column}; }
  static auto access() { return std::array{Access::update, Access::write, Access::update}; }
  [[nodiscard]] double flops(TileView /*panel*/, TileView /*factors*/, TileView band) const {
    return 2 * volume(band.cols - row, band.rows / 2, band.rows / 2);
  }
  [[nodiscard]] double seconds(const DeviceProfile& gpu, TileView panel, TileView factors,
                               TileView band) const {
    return panel_seconds(gpu, panel.from(row, 0).columns(0, band.rows / 2), flops(panel, factors, band));
  }
  void operator()(Device& device, TileView panel, TileView factors, TileView band) const;
};

/// t ← the T of the reflectors in v's rows from `row` on.
struct FormBlockFactor {
  Index row = 0;

  static constexpr KernelTraits traits{.name = "block factor"};
  [[nodiscard]] Parameters parameters() const { return {row}; }
  static auto access() { return std::array{Access::read, Access::write, Access::write}; }
  [[nodiscard]] double flops(TileView v, TileView /*work*/, TileView /*t*/) const {
    return 2 * volume(v.rows - row, v.cols, v.cols);
  }
  void operator()(Device& device, TileView v, TileView work, TileView t) const;
};

/// Factors a wide band's panel from the row at which `r` lies. It becomes V there, and `l` gets T⁻ᴴ.
struct FactorWidePanel {
  static constexpr KernelTraits traits{.name = "panel qr", .urgent = true};
  static auto access() { return std::array{Access::update, Access::write, Access::write}; }
  static double flops(TileView panel, TileView /*l*/, TileView r) {
    return 2 * volume(panel.rows - r.first_row, r.rows, r.rows);
  }
  static double seconds(const DeviceProfile& gpu, TileView panel, TileView l, TileView r) {
    return panel_seconds(gpu, panel.from(r.first_row, 0), flops(panel, l, r));
  }
  void operator()(Device& device, TileView panel, TileView l, TileView r) const;
};

/// The thin factors beside one row of tiles, as [V W V Y]: then [V W] and [W V] are blocks, and the update of
/// a tile is one gemm. W starts as X.
struct ThinFactors {
  static constexpr Index parts = 4;

  ThinFactors(TileView tile, Index first) : all(tile.from(first, 0)), b(tile.cols / parts) {}

  [[nodiscard]] TileView v() const { return all.columns(0, b); }
  [[nodiscard]] TileView w() const { return all.columns(b, b); }
  [[nodiscard]] TileView second_v() const { return all.columns(2 * b, b); }
  [[nodiscard]] TileView y() const { return all.columns(3 * b, b); }
  [[nodiscard]] TileView vw() const { return all.columns(0, 2 * b); }
  [[nodiscard]] TileView wv() const { return all.columns(b, 2 * b); }

  TileView all;
  Index b;
};

/// A wide band's factors take half the room, as [V W]. V stands in for Y, and T is applied afterwards.
struct LeanFactors {
  static constexpr Index parts = 2;

  LeanFactors(TileView tile, Index first) : all(tile.from(first, 0)), b(tile.cols / parts) {}

  [[nodiscard]] TileView v() const { return all.columns(0, b); }
  [[nodiscard]] TileView w() const { return all.columns(b, b); }
  [[nodiscard]] TileView y() const { return v(); }

  TileView all;
  Index b;
};

/// Copies V from the panel, and sets X = 0.
struct StartLeanFactors {
  Index first = 0;

  static constexpr KernelTraits traits{.name = "spread panel", .urgent = true};
  [[nodiscard]] Parameters parameters() const { return {first}; }
  static auto access() { return std::array{Access::read, Access::write}; }
  void operator()(Device& device, TileView panel, TileView tile) const {
    const LeanFactors thin(tile, first);
    device.copy(panel.block(thin.all.first_row, 0, {thin.all.rows, thin.b}), thin.v());
    device.fill(0, thin.w());
  }
};

/// Xᵢ ← Xᵢ T, for l = T⁻ᴴ.
struct ApplyBlockFactor {
  Index first = 0;

  static constexpr KernelTraits traits{.name = "trsm", .urgent = true};
  [[nodiscard]] Parameters parameters() const { return {first}; }
  static auto access() { return std::array{Access::read, Access::update}; }
  [[nodiscard]] double flops(TileView l, TileView row) const {
    return Trsm::flops(l, LeanFactors(row, first).w());
  }
  void operator()(Device& device, TileView l, TileView row) const {
    Trsm{.side = Side::right, .op = Op::adjoint}(device, l, LeanFactors(row, first).w());
  }
};

/// V and Y from the panel's columns from `column` on, and X = 0.
struct StartThinFactors {
  Index first = 0;
  Index column = 0;

  static constexpr KernelTraits traits{.name = "spread panel", .urgent = true};
  [[nodiscard]] Parameters parameters() const { return {first, column}; }
  static auto access() { return std::array{Access::read, Access::read, Access::write}; }
  void operator()(Device& device, TileView panel, TileView factors, TileView tile) const {
    const ThinFactors thin(tile, first);
    const TileView v = panel.block(thin.all.first_row, column, {thin.all.rows, thin.b});
    device.copy(v, thin.v());
    device.copy(v, thin.second_v());
    device.fill(0, thin.w());
    device.gemm(Op::none, Op::none, 1, v, PanelFactors(factors).t, 0, thin.y());
  }
};

/// 2b flops for each entry of a's trailing part.
template <class Factors>
double thin_product_flops(TileView a, Index first, TileView thin) {
  const TileView part = a.from(first, first);
  return 2 * volume(part.rows, part.cols, thin.cols / Factors::parts);
}

/// Xᵢ += Aᵢᵢ Yᵢ
template <class Factors>
struct MultiplyDiagonalTile {
  Index first = 0;

  static constexpr Accuracy accuracy = Accuracy::normwise;
  static constexpr KernelTraits traits{.name = "product"};
  [[nodiscard]] Parameters parameters() const { return {first}; }
  static auto access() { return std::array{Access::read, Access::update}; }
  [[nodiscard]] double flops(TileView a, TileView row) const {
    return thin_product_flops<Factors>(a, first, row);
  }
  void operator()(Blas& device, TileView a, TileView row) const {
    const Factors i(row, first);
    device.gemm(Op::none, Op::none, 1, a.from(first, first), i.y(), 1, i.w());
  }
};

/// Xᵢ += Aᵢⱼ Yⱼ and Xⱼ += Aᵢⱼᴴ Yᵢ
template <class Factors>
struct MultiplyTile {
  Index first = 0;

  static constexpr Accuracy accuracy = Accuracy::normwise;
  static constexpr KernelTraits traits{.name = "product"};
  [[nodiscard]] Parameters parameters() const { return {first}; }
  static auto access() { return std::array{Access::read, Access::update, Access::update}; }
  [[nodiscard]] double flops(TileView a, TileView row, TileView /*col*/) const {
    return 2 * thin_product_flops<Factors>(a, first, row);
  }
  void operator()(Blas& device, TileView a, TileView row, TileView col) const {
    const Factors i(row, first);
    const Factors j(col, first);
    device.gemm(Op::none, Op::none, 1, a.from(first, first), j.y(), 1, i.w());
    device.gemm(Op::adjoint, Op::none, 1, a.from(first, first), i.y(), 1, j.w());
  }
};

/// m ← β m + Yᵢᴴ Xᵢ
template <class Factors>
struct AddOverlap {
  Index first = 0;
  double beta = 1;

  static constexpr KernelTraits traits{.name = "overlap", .urgent = true};
  [[nodiscard]] Parameters parameters() const { return {first, beta}; }
  [[nodiscard]] auto access() const { return std::array{Access::read, accumulator_access(beta)}; }
  [[nodiscard]] double flops(TileView row, TileView m) const {
    return 2 * volume(row.from(first, 0).rows, m.rows, m.cols);
  }
  void operator()(Device& device, TileView row, TileView m) const {
    const Factors i(row, first);
    device.gemm(Op::adjoint, Op::none, 1, i.y(), i.w(), beta, m);
  }
};

/// Wᵢ = Xᵢ − ½ Vᵢ m
template <class Factors>
struct FinishThinFactors {
  Index first = 0;

  static constexpr KernelTraits traits{.name = "finish sides", .urgent = true};
  [[nodiscard]] Parameters parameters() const { return {first}; }
  static auto access() { return std::array{Access::read, Access::update}; }
  [[nodiscard]] double flops(TileView m, TileView row) const {
    return 2 * volume(row.from(first, 0).rows, m.rows, m.cols);
  }
  void operator()(Device& device, TileView m, TileView row) const {
    const Factors i(row, first);
    device.gemm(Op::none, Op::none, -0.5, i.v(), m, 1, i.w());
  }
};

/// Aᵢⱼ −= [Vᵢ Wᵢ] [Wⱼ Vⱼ]ᴴ
template <class Factors>
struct UpdateTile {
  Index first = 0;
  /// W may be n times larger than V. So an emulated product, which has one scale for a row, must not take
  /// both.
  bool takes_terms_apart = false;
  Accuracy accuracy = takes_terms_apart ? Accuracy::normwise : Accuracy::entrywise;

  static constexpr KernelTraits traits{.name = "update"};
  [[nodiscard]] Parameters parameters() const { return {first}; }
  static auto access() { return std::array{Access::read, Access::read, Access::update}; }
  [[nodiscard]] double flops(TileView row, TileView /*col*/, TileView a) const {
    return 2 * thin_product_flops<Factors>(a, first, row);
  }
  void operator()(Blas& device, TileView row, TileView col, TileView a) const {
    const Factors i(row, first);
    const Factors j(col, first);
    const TileView part = a.from(first, first);
    if constexpr (requires { i.vw(); }) {
      if (!takes_terms_apart) return device.gemm(Op::none, Op::adjoint, -1, i.vw(), j.wv(), 1, part);
    }
    device.gemm(Op::none, Op::adjoint, -1, i.v(), j.w(), 1, part);
    device.gemm(Op::none, Op::adjoint, -1, i.w(), j.v(), 1, part);
  }
};

}  // namespace outcore
