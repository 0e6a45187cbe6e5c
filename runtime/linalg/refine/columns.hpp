#pragma once

#include <vector>

#include "kernels/kernel.hpp"

// A few full-height columns in double precision, outside any tile: the vectors of GMRES.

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

}  // namespace outcore
