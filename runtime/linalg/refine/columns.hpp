#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "kernels/kernel.hpp"

// A few full-height columns in double precision, outside any tile: the vectors of an iteration.

namespace outcore {

class Columns {
 public:
  /// The entries start as zeros.
  Columns(Shape shape, DType dtype)
      : shape_(shape), dtype_(dtype), parts_(shape.rows * shape.cols * size_of(dtype) / 8) {}

  [[nodiscard]] TileView view() const { return TileView::packed(parts_.data(), dtype_, shape_); }
  TileView operator[](Index j) const { return view().columns(j, 1); }
  /// The rows that a tile of these columns stands for.
  [[nodiscard]] TileView beside(TileView tile) const {
    return view().block(tile.first_row, 0, {tile.rows, shape_.cols});
  }

 private:
  Shape shape_;
  DType dtype_;
  mutable std::vector<double> parts_;
};

// Each of these takes single columns.

/// xᴴ y
Scalar dot(TileView x, TileView y);
/// y ← α x + β y
void combine(Scalar alpha, TileView x, double beta, TileView y);
/// max |x(i)|; a NaN wins.
double largest_of(TileView x);
/// max |r(i)| / (weight · row_sums(i) + |b(i)|), where 0/0 is 0; a NaN wins.
double largest_ratio(TileView r, double weight, TileView row_sums, TileView b);

/// Adds the product of a block of a matrix that has no tiles: its patches are read, used and dropped while
/// they are in the cache. y's tiles say which block it is.
struct MultiplyUnstored {
  struct Operands {
    std::function<void(TileView)> read;
    Index patch = 1;  ///< It reads square patches of this side.
    Structure structure = Structure::general;
    TileView x;
    /// If there are any, y has one more column, for Σⱼ |a(i, j)| weights(j).
    const double* weights = nullptr;
  };

  std::shared_ptr<const Operands> operands;
  Range cols;  ///< The block has these columns.

  static constexpr KernelTraits traits{.name = "residual", .placement = Placement::host};
  static auto access() { return std::array{Access::update, Access::update}; }
  [[nodiscard]] double flops(TileView y, TileView /*mirrored*/) const {
    return 2 * volume(y.rows, cols.size(), y.cols);
  }
  /// For a Hermitian matrix, `mirrored` has the rows `cols` of y, and gets the product with the block's
  /// adjoint.
  void operator()(Device& device, TileView y, TileView mirrored) const;
};

}  // namespace outcore
