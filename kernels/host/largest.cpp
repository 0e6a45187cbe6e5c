#include "kernels/largest.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/scalar.hpp"
#include "kernels/vectorized.hpp"

namespace outcore {
namespace {

template <class R>
OUTCORE_VECTORIZED R largest_of(const R* parts, Index count) {
  R largest = 0;
#pragma omp simd reduction(max : largest)
  for (Index i = 0; i < count; ++i) largest = std::abs(parts[i]) > largest ? std::abs(parts[i]) : largest;
  return largest;
}

}  // namespace

double largest_part_in(TileView a) {
  return dispatch(a.dtype, [&]<class T>(T) {
    double largest = 0;
    for (Index j = 0; j < a.cols; ++j) {
      largest = std::max<double>(
          largest, largest_of(a.columns(j, 1).as<RealOf<T>>(), a.rows * (is_complex_v<T> ? 2 : 1)));
    }
    return largest;
  });
}

}  // namespace outcore
