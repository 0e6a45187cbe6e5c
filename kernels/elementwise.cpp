#include "kernels/elementwise.hpp"

#include <cmath>
#include <cstring>

#include "kernels/largest.hpp"
#include "kernels/scalar.hpp"
#include "kernels/vectorized.hpp"
#include "support/fail.hpp"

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

/// The same in an order that keeps the transposed entries in the cache too.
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

/// Whether any of the floating-point numbers is NaN or Inf. Adding 1 to an exponent of all ones carries into
/// the sign bit; integer operations without a branch keep up with memory.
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

double diagonal_modulus(TileView a, Index i) {
  return dispatch(a.dtype, [&]<class T>(T) { return std::abs(scalar_cast<Scalar>(a.at<T>(i, i))); });
}

/// The first diagonal entry that is zero or not finite, or l.rows.
Index first_bad_pivot(TileView l) {
  for (Index i = 0; i < l.rows; ++i) {
    const double pivot = diagonal_modulus(l, i);
    if (pivot == 0 || !std::isfinite(pivot)) return i;
  }
  return l.rows;
}

void add_logdet(TileView l, TileView logdet) {
  double sum = 0;
  for (Index i = 0; i < l.rows; ++i) sum += std::log(diagonal_modulus(l, i));
  logdet.at<double>(0, 0) += 2 * sum;
}

}  // namespace

void SetIdentity::operator()(Device& /*device*/, TileView a) const {
  dispatch(a.dtype, [&]<class T>(T) {
    for (Index j = 0; j < a.cols; ++j) {
      std::fill_n(&a.at<T>(0, j), a.rows, T{});
      if (a.on_diagonal() && j < a.rows) a.at<T>(j, j) = scalar_cast<T>(diagonal);
    }
  });
}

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

void CheckPotrf::operator()(Device& /*device*/, TileView l, TileView status, TileView logdet) const {
  // Vendors let a NaN pivot pass, so the diagonal is checked as well as the status.
  Index failed = first_bad_pivot(l);
  if (const Index order = *status.as<std::int32_t>(); order > 0) failed = std::min(failed, order - 1);
  if (failed < l.rows) {
    const std::string widen =
        is_double_precision(l.dtype)
            ? ""
            : fmt::format(", or compute with --dtype {}", name_of(promote(l.dtype, DType::f64)));
    fail(ErrorKind::numerical,
         "{} is not positive definite: its leading minor of order {} is not positive. If rounding is the "
         "cause, {}{}{}",
         metric.empty() ? "the matrix" : "the metric " + metric, l.first_row + failed + 1,
         metric.empty() ? "add to the diagonal with --jitter or --jitter-relative"
                        : "give a metric with a slightly larger diagonal",
         widen, if_indefinite.empty() ? "" : fmt::format(". If it is indefinite, {}", if_indefinite));
  }
  add_logdet(l, logdet);
}

void CheckFactor::operator()(Device& /*device*/, TileView l, TileView logdet) const {
  if (const Index zero = first_bad_pivot(l); zero < l.rows) {
    fail(ErrorKind::numerical,
         "the factor is singular: its diagonal has a zero at row {0}, column {0}. Factor the matrix again "
         "with --jitter",
         l.first_row + zero);
  }
  add_logdet(l, logdet);
}

void CheckResult::operator()(Device& /*device*/, TileView tile) const {
  const bool lower_only = structure != Structure::general && tile.on_diagonal();
  for (Index j = 0; j < tile.cols; ++j) {
    const Index first = lower_only ? j : 0;
    const TileView column = tile.block(first, j, {tile.rows - first, 1});
    if (range && !range->has_digits && largest_part_in(column) >= least_normal_of(tile.dtype) / 16)
      range->has_digits = true;
    if (all_finite(column)) continue;
    for (Index i = first; i < tile.rows; ++i) {
      const TileView entry = tile.block(i, j, {1, 1});
      if (all_finite(entry)) continue;
      if (!allows_infinity || !std::isinf(largest_part_in(entry))) {
        fail(ErrorKind::numerical, "the result overflows {} at row {}, column {}. Scale the input{}",
             name_of(tile.dtype), tile.first_row + i, tile.first_col + j, or_more_range(tile.dtype));
      }
      range->has_infinity = true;
    }
  }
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
