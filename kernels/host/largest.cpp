#include "kernels/tile/largest.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "kernels/tile/scalar.hpp"
#include "kernels/tile/vectorized.hpp"

namespace outcore {
namespace {

template <class R>
OUTCORE_VECTORIZED R largest_of(const R* parts, Index count) {
  R largest = 0;
#pragma omp simd reduction(max : largest)
  for (Index i = 0; i < count; ++i) largest = std::abs(parts[i]) > largest ? std::abs(parts[i]) : largest;
  return largest;
}

/// Returns whether any of the floating-point numbers is NaN or Inf. Adding 1 to an exponent of all ones
/// carries into the sign bit; integer operations without a branch keep up with memory.
template <class Bits>
OUTCORE_VECTORIZED bool has_full_exponent(const std::byte* numbers, Bytes bytes, int fraction_bits) {
  constexpr Bits sign = ~(~Bits{0} >> 1U);
  const Bits exponent_unit = Bits{1} << fraction_bits;
  Bits carries = 0;
  for (Bytes at = 0; at < bytes; at += sizeof(Bits)) {
    Bits bits = 0;
    std::memcpy(&bits, numbers + at, sizeof bits);
    carries |= (bits & ~sign) + exponent_unit;
  }
  return (carries & sign) != 0;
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

bool all_finite(TileView a) {
  const Index column_bytes = a.rows * size_of(a.dtype);
  for (Index j = 0; j < a.cols; ++j) {
    const std::byte* const column = a.block(0, j, {a.rows, 1}).data;
    const bool special = is_double_precision(a.dtype)
                             ? has_full_exponent<std::uint64_t>(column, column_bytes, 52)
                             : has_full_exponent<std::uint32_t>(column, column_bytes, 23);
    if (special) return false;
  }
  return true;
}

}  // namespace outcore
