#include "linalg/refine/system.hpp"

#include <cmath>

#include "linalg/refine/product.hpp"

namespace outcore {
namespace {

/// Returns the powers of two that bring each column's largest entry to about 1.
Scales::Exponents lifts_for(TileView largest) {
  Scales::Exponents lifts(largest.cols);
  for (Index j = 0; j < largest.cols; ++j) {
    const double size = largest.at<double>(0, j);
    if (size > 0 && std::isfinite(size)) lifts[j] = static_cast<std::int16_t>(-std::ilogb(size));
  }
  return lifts;
}

}  // namespace

TiledMatrix ScaledSystem::zeros(Index columns) const {
  return create_vectors(graph_, {parts_.a->info().shape.rows, columns}, parts_.a->reading().dtype);
}

// Each column is scaled up, since a residual would underflow in single precision.
TiledMatrix ScaledSystem::solve(TiledMatrix r) {
  using enum Access;
  ++solves_;
  const Tile largest = largest_in_columns(graph_, r);
  TiledMatrix z = create_vectors(graph_, r.shape(), single_of(r.dtype()));
  const auto narrow = [](TileView wide, TileView sizes, TileView single) {
    scale_block(wide, {}, lifts_for(sizes));
    convert_block(wide, single);
  };
  for_each_row<update, read, write>(graph_, narrow, r, largest, z);
  graph_.discard_all(r);
  z = parts_.substitute(std::move(z));
  const auto widen = [](TileView single, TileView sizes, TileView wide) {
    convert_block(single, wide);
    scale_block(wide, {}, lifts_for(sizes), -1);
  };
  for_each_row<read, read, write>(graph_, widen, z, largest, r);
  graph_.discard_all(z);
  graph_.discard(largest);
  return r;
}

TiledMatrix ScaledSystem::multiply(TiledMatrix y) {
  const Index count = y.shape().cols;
  TiledMatrix product = multiply_unstored(graph_, parts_.a, parts_.scales, y, !row_sums_);
  graph_.discard_all(y);
  if (row_sums_) return product;
  row_sums_ = copy_columns(graph_, product, {count, count + 1});
  y = copy_columns(graph_, product, {0, count});
  graph_.discard_all(product);
  return y;
}

}  // namespace outcore
