#include "linalg/refine/columns.hpp"

#include <optional>

#include "kernels/tile/scalar.hpp"
#include "kernels/tile/vectorized.hpp"
#include "linalg/common/elementwise_tasks.hpp"

namespace outcore {
namespace {

/// Adds |a(i)| · weight to row_sums(i), and returns Σ |a(i)| row_weights(i).
template <class T>
OUTCORE_VECTORIZED double add_magnitudes(const T* a, Index count, double weight, T* row_sums,
                                         const double* row_weights) {
  double column_sum = 0;
#pragma omp simd reduction(+ : column_sum)
  for (Index i = 0; i < count; ++i) {
    const double size = magnitude(a[i]);
    row_sums[i] += static_cast<RealOf<T>>(size * weight);
    column_sum += size * row_weights[i];
  }
  return column_sum;
}

void add_row_sums(TileView a, const double* weights, TileView sums, std::optional<TileView> mirrored) {
  dispatch(a.dtype, [&]<class T>(T) {
    for (Index j = 0; j < a.cols; ++j) {
      const double sum = add_magnitudes(&a.at<T>(0, j), a.rows, weights[a.first_col + j], sums.as<T>(),
                                        weights + a.first_row);
      if (mirrored) mirrored->at<T>(j, 0) += scalar_cast<T>(sum);
    }
  });
}

}  // namespace

Scalar dot(TileView x, TileView y) {
  return dispatch(x.dtype, [&]<class T>(T) {
    T sum{};
    for (Index i = 0; i < x.rows; ++i) sum += conjugate(x.as<T>()[i]) * y.as<T>()[i];
    return scalar_cast<Scalar>(sum);
  });
}

void combine(Scalar alpha, TileView x, double beta, TileView y) {
  dispatch(x.dtype, [&]<class T>(T) {
    for (Index i = 0; i < x.rows; ++i)
      y.as<T>()[i] = scalar_cast<T>(alpha) * x.as<T>()[i] + static_cast<RealOf<T>>(beta) * y.as<T>()[i];
  });
}

double largest_of(TileView x) {
  return dispatch(x.dtype, [&]<class T>(T) {
    double largest = 0;
    for (Index i = 0; i < x.rows; ++i) largest = max_or_nan(largest, magnitude(x.as<T>()[i]));
    return largest;
  });
}

double largest_ratio(TileView r, double weight, TileView row_sums, TileView b) {
  return dispatch(r.dtype, [&]<class T>(T) {
    double largest = 0;
    for (Index i = 0; i < r.rows; ++i) {
      const double error = magnitude(r.as<T>()[i]);
      const double scale = weight * magnitude(row_sums.as<T>()[i]) + magnitude(b.as<T>()[i]);
      if (error != 0) largest = max_or_nan(largest, std::isfinite(scale) ? error / scale : NAN);
    }
    return largest;
  });
}

void MultiplyUnstored::operator()(Device& device, TileView y, TileView mirrored) const {
  const TileView x = operands->x;
  const Index patch = operands->patch;
  const bool hermitian = operands->structure == Structure::hermitian;
  const auto staging = std::make_unique_for_overwrite<std::byte[]>(patch * patch * size_of(x.dtype));
  const auto rows_of = [](TileView tile, Index first, Index count) {
    return tile.block(first - tile.first_row, 0, {count, tile.cols});
  };
  const Index end_row = y.first_row + y.rows;
  for (Index j = cols.first; j < cols.end; j += patch) {
    for (Index i = hermitian ? std::max(j, y.first_row) : y.first_row; i < end_row; i += patch) {
      const Shape shape{std::min(patch, end_row - i), std::min(patch, cols.end - j)};
      const TileView a = TileView::packed(staging.get(), x.dtype, shape, i, j);
      operands->read(a);
      if (hermitian && i == j) CompleteInPlace{}(device, a);

      const TileView own = rows_of(y, i, a.rows);
      device.gemm(Op::none, Op::none, 1, a, rows_of(x, j, a.cols), 1, own.columns(0, x.cols));
      std::optional<TileView> mirrored_sums;
      if (hermitian && i != j) {
        const TileView other = rows_of(mirrored, j, a.cols);
        device.gemm(Op::adjoint, Op::none, 1, a, rows_of(x, i, a.rows), 1, other.columns(0, x.cols));
        mirrored_sums = other.columns(other.cols - 1, 1);
      }
      if (operands->weights != nullptr)
        add_row_sums(a, operands->weights, own.columns(x.cols, 1), mirrored_sums);
    }
  }
}

}  // namespace outcore
