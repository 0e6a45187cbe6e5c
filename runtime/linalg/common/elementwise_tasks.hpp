#pragma once

#include "kernels/kernel.hpp"

// The O(b²) kernels: loops over elements, on the cores. Norms and logarithms gather in f64 tiles.

namespace outcore {

/// full ← the diagonal tile `lower`, with its upper triangle spelled out.
struct CompleteDiagonalTile {
  Structure structure = Structure::hermitian;

  static constexpr KernelTraits traits{.name = "complete", .placement = Placement::host};
  [[nodiscard]] Parameters parameters() const { return {structure}; }
  static auto access() { return std::array{Access::read, Access::write}; }
  void operator()(Device& device, TileView lower, TileView full) const;
};

/// full ← a part of the tile a, and zeros.
struct KeepPart {
  Part part = Part::upper;

  static constexpr KernelTraits traits{.name = "complete", .placement = Placement::host};
  [[nodiscard]] Parameters parameters() const { return {part}; }
  static auto access() { return std::array{Access::read, Access::write}; }
  void operator()(Device& device, TileView a, TileView full) const;
};

/// Completes a Hermitian tile in place. Its diagonal becomes real.
struct CompleteInPlace {
  static constexpr KernelTraits traits{.name = "complete", .placement = Placement::host};
  static auto access() { return std::array{Access::update}; }
  void operator()(Device& device, TileView a) const;
};

/// b ← aᴴ
struct Mirror {
  static constexpr KernelTraits traits{.name = "mirror", .placement = Placement::host};
  static auto access() { return std::array{Access::read, Access::write}; }
  void operator()(Device& device, TileView a, TileView b) const;
};

/// b ← diag(d) a on the left, a diag(d) on the right, for a column d of a's real type.
struct MultiplyByDiagonal {
  Side side = Side::left;

  static constexpr KernelTraits traits{.name = "weigh", .placement = Placement::host};
  [[nodiscard]] Parameters parameters() const { return {side}; }
  static auto access() { return std::array{Access::read, Access::read, Access::write}; }
  void operator()(Device& device, TileView d, TileView a, TileView b) const;
};

/// sums(j) += Σᵢ |a(i, j)|²
struct AddColumnSquares {
  static constexpr KernelTraits traits{.name = "column squares", .placement = Placement::host};
  static auto access() { return std::array{Access::read, Access::update}; }
  void operator()(Device& device, TileView a, TileView sums) const;
};

/// sums(i) += Σⱼ |op(a)(i, j)|
struct AddRowMagnitudes {
  Op op = Op::none;

  static constexpr KernelTraits traits{.name = "row sums", .placement = Placement::host};
  [[nodiscard]] Parameters parameters() const { return {op}; }
  static auto access() { return std::array{Access::read, Access::update}; }
  void operator()(Device& device, TileView a, TileView sums) const;
};

/// largest ← max(largest, |a(i, j)|); a NaN wins.
struct TakeLargestMagnitude {
  static constexpr KernelTraits traits{.name = "largest", .placement = Placement::host};
  static auto access() { return std::array{Access::read, Access::update}; }
  void operator()(Device& device, TileView a, TileView largest) const;
};

/// count += 1 unless the packed tiles a and b have the same bits.
struct CountMismatch {
  static constexpr KernelTraits traits{.name = "compare", .placement = Placement::host};
  static auto access() { return std::array{Access::read, Access::read, Access::update}; }
  void operator()(Device& device, TileView a, TileView b, TileView count) const;
};

/// y += α x
struct AddScaled {
  Scalar alpha = 1;

  static constexpr KernelTraits traits{.name = "add", .placement = Placement::host};
  [[nodiscard]] Parameters parameters() const { return {alpha}; }
  static auto access() { return std::array{Access::read, Access::update}; }
  void operator()(Device& device, TileView x, TileView y) const;
};

/// y(i, :) ← x(p(i), :), where the tile x has that row.
struct GatherRows {
  static constexpr KernelTraits traits{.name = "permute", .placement = Placement::host};
  static auto access() { return std::array{Access::read, Access::read, Access::update}; }
  void operator()(Device& device, TileView p, TileView x, TileView y) const;
};

}  // namespace outcore
