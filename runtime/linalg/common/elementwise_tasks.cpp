#include "linalg/common/elementwise_tasks.hpp"

#include <cstring>

#include "kernels/tile/scalar.hpp"

namespace outcore {
namespace {

/// Calls body(element, row, col) down each column.
template <class Body>
void for_each_element(TileView a, Body body) {
  dispatch(a.dtype, [&]<class T>(T) {
    for (Index j = 0; j < a.cols; ++j) {
      for (Index i = 0; i < a.rows; ++i) body(a.at<T>(i, j), i, j);
    }
  });
}

/// Does the same in an order that keeps the transposed entries in the cache too.
template <class Body>
void for_each_element_by_blocks(TileView a, Body body) {
  constexpr Index side = 16;
  for (Index col = 0; col < a.cols; col += side) {
    for (Index row = 0; row < a.rows; row += side) {
      for_each_element(a.block(row, col, {std::min(side, a.rows - row), std::min(side, a.cols - col)}),
                       [&](auto& x, Index i, Index j) { body(x, row + i, col + j); });
    }
  }
}

}  // namespace

void CompleteDiagonalTile::operator()(Device& /*device*/, TileView lower, TileView full) const {
  for_each_element_by_blocks(full, [&]<class T>(T& x, Index i, Index j) {
    if (i >= j) {
      x = lower.at<T>(i, j);
    } else {
      x = structure == Structure::hermitian ? conjugate(lower.at<T>(j, i)) : T{};
    }
  });
}

void KeepPart::operator()(Device& /*device*/, TileView a, TileView full) const {
  for_each_element(full, [&]<class T>(T& x, Index i, Index j) {
    x = (part == Part::upper ? i <= j : i >= j) ? a.at<T>(i, j) : T{};
    if (i == j && part == Part::unit_lower) x = 1;
  });
}

void CompleteInPlace::operator()(Device& /*device*/, TileView a) const {
  for_each_element_by_blocks(a, [&]<class T>(T& x, Index i, Index j) {
    if (i <= j) x = i == j ? scalar_cast<T>(std::real(x)) : conjugate(a.at<T>(j, i));
  });
}

void Mirror::operator()(Device& /*device*/, TileView a, TileView b) const {
  for_each_element_by_blocks(b, [&]<class T>(T& x, Index i, Index j) { x = conjugate(a.at<T>(j, i)); });
}

void MultiplyByDiagonal::operator()(Device& /*device*/, TileView d, TileView a, TileView b) const {
  for_each_element(b, [&]<class T>(T& x, Index i, Index j) {
    x = d.at<RealOf<T>>(side == Side::left ? i : j, 0) * a.at<T>(i, j);
  });
}

void AddColumnSquares::operator()(Device& /*device*/, TileView a, TileView sums) const {
  dispatch(a.dtype, [&]<class T>(T) {
    for (Index j = 0; j < a.cols; ++j) {
      double sum = 0;
      for (Index i = 0; i < a.rows; ++i) sum += std::norm(scalar_cast<Scalar>(a.at<T>(i, j)));
      dispatch(sums.dtype, [&]<class Sum>(Sum) { sums.at<Sum>(j, 0) += scalar_cast<Sum>(sum); });
    }
  });
}

void AddRowMagnitudes::operator()(Device& /*device*/, TileView a, TileView sums) const {
  auto* const sum = sums.as<double>();
  if (op == Op::none) {
    for_each_element(a, [sum](auto x, Index i, Index /*j*/) { sum[i] += magnitude(x); });
    return;
  }
  dispatch(a.dtype, [&]<class T>(T) {
    for (Index j = 0; j < a.cols; ++j) {
      double column = 0;
      for (Index i = 0; i < a.rows; ++i) column += magnitude(a.at<T>(i, j));
      sum[j] += column;
    }
  });
}

void TakeLargestMagnitude::operator()(Device& /*device*/, TileView a, TileView largest) const {
  auto& result = largest.at<double>(0, 0);
  for_each_element(a, [&](auto x, Index /*i*/, Index /*j*/) { result = max_or_nan(result, magnitude(x)); });
}

void CountMismatch::operator()(Device& /*device*/, TileView a, TileView b, TileView count) const {
  if (std::memcmp(a.data, b.data, a.bytes()) != 0) ++count.at<double>(0, 0);
}

void AddScaled::operator()(Device& /*device*/, TileView x, TileView y) const {
  for_each_element(y,
                   [&]<class T>(T& sum, Index i, Index j) { sum += scalar_cast<T>(alpha) * x.at<T>(i, j); });
}

void GatherRows::operator()(Device& device, TileView p, TileView x, TileView y) const {
  for (Index i = 0; i < p.rows; ++i) {
    const double row = p.at<double>(i, 0) - static_cast<double>(x.first_row);
    if (row >= 0 && row < static_cast<double>(x.rows))
      device.copy(x.block(static_cast<Index>(row), 0, {1, x.cols}), y.block(i, 0, {1, y.cols}));
  }
}

}  // namespace outcore
