#include "linalg/refine/columns.hpp"

#include "kernels/tile/scalar.hpp"

namespace outcore {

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

}  // namespace outcore
