#pragma once

#include "kernels/arithmetic.hpp"

// LU on slices: tiles of a few columns and the matrix's full height, within which any two rows can be
// swapped. The finished factors are square tiles, which act on the rows of a slice that their place names.

namespace outcore {

/// The slice's pivots are its rows from `first` on. `pivots` is Device::getrf's, and `diagonal` gets U's, as
/// a row.
struct FactorSlice {
  Index first = 0;

  static constexpr KernelTraits traits{.name = "getrf", .urgent = true};
  [[nodiscard]] Parameters parameters() const { return {first}; }
  static auto access() { return std::array{Access::update, Access::write, Access::write, Access::write}; }
  [[nodiscard]] double flops(TileView slice, TileView /*pivots*/, TileView /*diagonal*/,
                             TileView /*work*/) const {
    return volume(slice.rows - first - slice.cols / 3, slice.cols, slice.cols);
  }
  [[nodiscard]] double seconds(const DeviceProfile& gpu, TileView slice, TileView pivots, TileView diagonal,
                               TileView work) const {
    return panel_seconds(gpu, slice.from(first, 0), flops(slice, pivots, diagonal, work));
  }
  void operator()(Device& device, TileView slice, TileView pivots, TileView diagonal, TileView work) const {
    device.getrf(slice.from(first, 0), pivots.as<std::int64_t>(), work);
    device.copy(slice.from(first, 0).diagonals(1), diagonal);
  }
};

/// `moves`, two RowMove for each pivot, ← the same interchanges in batches that a device can apply at once.
struct ListMoves {
  Index first = 0;

  static constexpr KernelTraits traits{.name = "list swaps", .placement = Placement::host, .urgent = true};
  [[nodiscard]] Parameters parameters() const { return {first}; }
  static auto access() { return std::array{Access::read, Access::write}; }
  void operator()(Device& device, TileView pivots, TileView moves) const;
};

/// Throws at a pivot that is zero or has overflowed, and adds the others to log |det| and to arg det.
struct CheckPivots {
  Index first = 0;
  bool allow_singular = false;

  static constexpr KernelTraits traits{.name = "check pivots", .placement = Placement::host, .urgent = true};
  [[nodiscard]] Parameters parameters() const { return {first, allow_singular}; }
  static auto access() { return std::array{Access::read, Access::read, Access::update, Access::update}; }
  void operator()(Device& device, TileView pivots, TileView diagonal, TileView logdet, TileView angle) const;
};

struct MoveRows {
  bool undo = false;

  static constexpr KernelTraits traits{.name = "swap rows", .urgent = true, .follows_indices = true};
  [[nodiscard]] Parameters parameters() const { return {undo}; }
  static auto access() { return std::array{Access::read, Access::update}; }
  void operator()(Device& device, TileView moves, TileView slice) const {
    device.move_rows(moves.as<RowMove>(), moves.rows, undo, slice);
  }
};

/// The elimination by a slice that has just been factored, of a later one that has had its swaps.
struct EliminateBySlice {
  Index first = 0;

  static constexpr KernelTraits traits{.name = "eliminate", .urgent = true};
  [[nodiscard]] Parameters parameters() const { return {first}; }
  static auto access() { return std::array{Access::read, Access::update}; }
  [[nodiscard]] double flops(TileView l, TileView slice) const {
    return volume(2 * (l.rows - first) - l.cols, l.cols, slice.cols);
  }
  void operator()(Blas& device, TileView l, TileView slice) const {
    const TileView solved = slice.block(first, 0, {l.cols, slice.cols});
    Trsm{.part = Part::unit_lower}(device, l.block(first, 0, {l.cols, l.cols}), solved);
    if (first + l.cols < l.rows)
      device.gemm(Op::none, Op::none, -1, l.from(first + l.cols, 0), solved, 1,
                  slice.from(first + l.cols, 0));
  }
};

/// The rows of a slice that a tile's rows, or with op its columns, stand for.
inline TileView rows_for(Op op, TileView tile, TileView slice) {
  return op == Op::none ? slice.block(tile.first_row, 0, {tile.rows, slice.cols})
                        : slice.block(tile.first_col, 0, {tile.cols, slice.cols});
}

/// x ← x − op(f) x, for a tile f off the diagonal.
struct Eliminate {
  Op op = Op::none;

  static constexpr KernelTraits traits{.name = "gemm"};
  [[nodiscard]] Parameters parameters() const { return {op}; }
  static auto access() { return std::array{Access::read, Access::update}; }
  static double flops(TileView f, TileView x) { return 2 * volume(f.rows, f.cols, x.cols); }
  void operator()(Blas& device, TileView f, TileView x) const {
    device.gemm(op, Op::none, -1, f, rows_for(adjoint_of(op), f, x), 1, rows_for(op, f, x));
  }
};

/// x ← op(part of f)⁻¹ x, for a tile f on the diagonal.
struct Substitute {
  Part part = Part::unit_lower;
  Op op = Op::none;

  static constexpr KernelTraits traits{.name = "trsm", .urgent = true};
  [[nodiscard]] Parameters parameters() const { return {part, op}; }
  static auto access() { return std::array{Access::read, Access::update}; }
  static double flops(TileView f, TileView x) { return volume(f.rows, f.cols, x.cols); }
  void operator()(Blas& device, TileView f, TileView x) const {
    Trsm{.op = op, .part = part}(device, f, rows_for(op, f, x));
  }
};

/// An f64 column ← its rows' numbers.
struct NumberRows {
  static constexpr KernelTraits traits{.name = "set", .placement = Placement::host};
  static auto access() { return std::array{Access::write}; }
  void operator()(Device& /*device*/, TileView p) const {
    for (Index i = 0; i < p.rows; ++i) p.at<double>(i, 0) = static_cast<double>(p.first_row + i);
  }
};

}  // namespace outcore
