#pragma once

#include "kernels/kernel.hpp"

// The tridiagonal eigenproblem, always in f64. sturm.hpp describes its tile, and merge_table.hpp a node's.

namespace outcore {

Shape tridiagonal_shape(Index n);
Shape node_shape(Index order);
Index leaf_workspace_for(Index order);

/// At most what the merges that run at once allocate, for each row of the matrix.
inline constexpr Bytes merge_bytes_per_row = 256;

/// Takes the diagonal and the subdiagonal as two rows. A tridiagonal tile of twice their length takes them
/// for a lower bidiagonal B, and gets the form of Bidiagonal::doubled.
struct MakeReal {
  static constexpr KernelTraits traits{.name = "make real", .placement = Placement::host};
  static auto access() { return std::array{Access::read, Access::write}; }
  void operator()(Device& device, TileView two_rows, TileView tridiagonal) const;
};

/// The eigenvalues whose indices are `first` more than the tile's rows.
struct Bisect {
  Index first = 0;
  DType precision = DType::f64;

  static constexpr KernelTraits traits{.name = "bisect", .slow = true};
  [[nodiscard]] Parameters parameters() const { return {first, precision}; }
  static auto access() { return std::array{Access::read, Access::write}; }
  static double flops(TileView tridiagonal, TileView values) {
    return 3 * volume(tridiagonal.rows, values.rows, 64);
  }
  /// Each value has a thread, whose divisions follow each other. Fewer than 128 threads leave a processor
  /// idle.
  [[nodiscard]] double seconds(const DeviceProfile& gpu, TileView tridiagonal, TileView values) const {
    const double divisions =
        volume(tridiagonal.rows, std::max<Index>(values.rows, Index{128} * gpu.multiprocessors),
               is_double_precision(precision) ? 56 : 32);
    return product_seconds(gpu, 100 * divisions, DType::f64);
  }
  void operator()(Device& device, TileView tridiagonal, TileView values) const {
    device.bisect(tridiagonal, first + values.first_row, precision, values);
  }
};

/// Solves the diagonal block from row `first` on, less its couplings to both neighbours. `vectors` takes the
/// phases, and is padded with zeros.
struct SolveLeaf {
  Index first = 0;
  bool parts_rows =
      false;  ///< The even rows go to the upper half of `vectors`, and the odd ones to the lower.

  static constexpr KernelTraits traits{.name = "leaf", .placement = Placement::host};
  [[nodiscard]] Parameters parameters() const { return {first}; }
  static auto access() { return std::array{Access::read, Access::write, Access::write, Access::write}; }
  static double flops(TileView /*tridiagonal*/, TileView /*work*/, TileView node, TileView /*vectors*/) {
    return 2 * volume(node.rows, node.rows, node.rows);
  }
  void operator()(Device& device, TileView tridiagonal, TileView work, TileView node, TileView vectors) const;
};

/// Joins two nodes, of which the second starts at row `split`.
struct Merge {
  Index split = 0;
  int threads = 1;

  static constexpr KernelTraits traits{.name = "merge", .placement = Placement::host, .slow = true};
  [[nodiscard]] Parameters parameters() const { return {split}; }
  static auto access() { return std::array{Access::read, Access::read, Access::read, Access::write}; }
  static double flops(TileView /*tridiagonal*/, TileView /*left*/, TileView /*right*/, TileView node) {
    return volume(node.rows, node.rows, 40);
  }
  void operator()(Device& device, TileView tridiagonal, TileView left, TileView right, TileView node) const;
};

/// u ← the block of a node's U that lies `down` rows and `right` columns from where u lies in its own matrix.
struct Expand {
  Index down = 0;
  Index right = 0;

  static constexpr KernelTraits traits{.name = "expand"};
  [[nodiscard]] Parameters parameters() const { return {down, right}; }
  static auto access() { return std::array{Access::read, Access::write}; }
  void operator()(Device& device, TileView node, TileView u) const {
    device.expand(node, u.first_row + down, u.first_col + right, u);
  }
};

}  // namespace outcore
