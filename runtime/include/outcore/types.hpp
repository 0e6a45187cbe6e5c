#pragma once

#include <algorithm>
#include <array>
#include <complex>
#include <cstdint>
#include <limits>
#include <string_view>

namespace outcore {

using Index = std::int64_t;
using Bytes = std::int64_t;

/// A coefficient of any DType; real types use its real part.
using Scalar = std::complex<double>;

/// The last two are only ever the tiles of a product's operands: no job or result has them.
enum class DType : std::uint8_t { f32, f64, c64, c128, f16, bf16 };

inline constexpr std::array all_dtypes{DType::f32, DType::f64, DType::c64, DType::c128};

constexpr bool is_complex(DType dtype) { return dtype == DType::c64 || dtype == DType::c128; }

constexpr bool is_double_precision(DType dtype) { return dtype == DType::f64 || dtype == DType::c128; }

constexpr bool is_half(DType dtype) { return dtype >= DType::f16; }

constexpr Bytes size_of(DType dtype) {
  if (is_half(dtype)) return 2;
  return Bytes{is_double_precision(dtype) ? 8 : 4} * (is_complex(dtype) ? 2 : 1);
}

/// The type of a real part, and so of eigenvalues.
constexpr DType real_type_of(DType dtype) { return is_double_precision(dtype) ? DType::f64 : DType::f32; }

constexpr DType single_of(DType dtype) { return is_complex(dtype) ? DType::c64 : DType::f32; }

/// The distance from 1 to the next larger number.
constexpr double epsilon_of(DType dtype) { return is_double_precision(dtype) ? 0x1p-52 : 0x1p-23; }

/// The smallest type that holds every value of both, as in NumPy.
constexpr DType promote(DType a, DType b) {
  const bool wide = is_double_precision(a) || is_double_precision(b);
  if (is_complex(a) || is_complex(b)) return wide ? DType::c128 : DType::c64;
  return wide ? DType::f64 : DType::f32;
}

constexpr std::string_view name_of(DType dtype) {
  constexpr std::array<std::string_view, 6> names{"f32", "f64", "c64", "c128", "f16", "bf16"};
  return names.at(static_cast<std::size_t>(dtype));
}

struct Shape {
  Index rows = 0;
  Index cols = 0;

  friend bool operator==(const Shape&, const Shape&) = default;
};

/// The indices [first, end).
struct Range {
  Index first = 0;
  Index end = std::numeric_limits<Index>::max() / 4;

  [[nodiscard]] Index size() const { return std::max<Index>(end - first, 0); }
  [[nodiscard]] bool contains(Index index) const { return first <= index && index < end; }
  [[nodiscard]] Range shifted(Index by) const { return {first + by, end + by}; }
  [[nodiscard]] Range within(Range other) const {
    return {std::max(first, other.first), std::min(end, other.end)};
  }

  friend bool operator==(const Range&, const Range&) = default;
};

/// The numbers above `low`, up to and including `high`. Either may be infinite.
struct Interval {
  double low = 0;
  double high = 0;

  friend bool operator==(const Interval&, const Interval&) = default;
};

/// An operand is taken as it is, transposed, or as its adjoint, which is the conjugate transpose.
enum class Op : std::uint8_t { none, transpose, adjoint };

enum class Triangle : std::uint8_t { lower, upper };

/// A system's matrix is any matrix, a positive definite one, the lower Cholesky factor of one, a triangular
/// matrix, or the packed factors of an LU factorization.
enum class Assume : std::uint8_t { general, spd, cholesky, lower, upper, lu };

/// A kernel matrix holds one of these functions of the distance between two points.
enum class KernelKind : std::uint8_t { rbf, matern12, matern32, matern52 };

/// A few eigenvalues or singular values come from a reduction of the whole matrix, or from products with it.
enum class Method : std::uint8_t { automatic, direct, krylov };

/// A product rounds its operands to one of these. All but `strict` add up in single precision.
enum class Math : std::uint8_t { strict, tf32, bf16, fp16, emulated };

}  // namespace outcore
