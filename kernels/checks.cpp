#include "kernels/checks.hpp"

#include <cmath>
#include <cstring>

#include "kernels/largest.hpp"
#include "kernels/scalar.hpp"
#include "kernels/vectorized.hpp"
#include "support/fail.hpp"

namespace outcore {
namespace {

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
