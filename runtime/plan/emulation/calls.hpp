#pragma once

#include <vector>

#include "plan/instruction.hpp"

namespace outcore {

/// Some rows and columns of a tile, counted from its first entry.
struct TileBlock {
  Tile tile;
  Range rows;
  Range cols;

  [[nodiscard]] Shape shape() const { return {rows.size(), cols.size()}; }
  /// Returns the block within a view of the whole tile.
  [[nodiscard]] TileView in(TileView whole) const { return whole.block(rows.first, cols.first, shape()); }
  /// Returns a part of the block, whose ranges count from the block's own first entry.
  [[nodiscard]] TileBlock part(Range down, Range across) const {
    return {tile, down.shifted(rows.first), across.shifted(cols.first)};
  }
  [[nodiscard]] bool overlaps(const TileBlock& other) const {
    return tile == other.tile && rows.within(other.rows).size() > 0 && cols.within(other.cols).size() > 0;
  }

  friend bool operator==(const TileBlock&, const TileBlock&) = default;
};

/// One call that a kernel makes of a Blas. A product is c ← α op(a) op(b) + β c, and trsm has l in a.
struct BlasCall {
  enum class Kind : std::uint8_t { gemm, inner_products, herk, trsm };

  Kind kind = Kind::gemm;
  TileBlock a;
  TileBlock b;
  TileBlock c;
  Op op_a = Op::none;
  Op op_b = Op::none;
  Scalar alpha = 1;
  Scalar beta = 1;
  Side side = Side::left;
  Part part = Part::lower;
  Accuracy accuracy = Accuracy::entrywise;

  [[nodiscard]] Index depth() const { return apply(op_a, a.shape()).cols; }
  [[nodiscard]] double flops() const;

  // A call is also a kernel, which makes it in native arithmetic on the whole tiles of a, b and c.
  static constexpr KernelTraits traits{.name = "native part"};
  [[nodiscard]] Parameters parameters() const { return {kind, op_a, op_b}; }
  static auto access() { return std::array{Access::read, Access::read, Access::update}; }
  void operator()(Device& device, TileView tile_a, TileView tile_b, TileView tile_c) const;
};

/// Returns the calls that a task makes, or none unless its kernel takes a Blas. Triangular systems are halved
/// down to the order `trsm_leaf`, which turns most of their work into products.
std::vector<BlasCall> calls_of(const Instruction& task, Index trsm_leaf);

}  // namespace outcore
