#include "linalg/common/check_tasks.hpp"

#include <cmath>

#include "kernels/tile/largest.hpp"
#include "kernels/tile/scalar.hpp"

namespace outcore {
namespace {

double diagonal_modulus(TileView a, Index i) {
  return dispatch(a.dtype,
                  [&]<class T>(T) { return std::abs(scalar_cast<Scalar>(a.at<T>(i, a.cols == 1 ? 0 : i))); });
}

/// Returns the index of the first diagonal entry that is zero or not finite, or else l.rows.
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
    if (!failure.empty()) throw NotPositiveDefinite(std::string(failure));
    const std::string widen =
        is_double_precision(l.dtype)
            ? ""
            : fmt::format(", or compute with " OPTION("dtype=") "{}", name_of(promote(l.dtype, DType::f64)));
    const std::string_view more_diagonal =
        metric.empty() ? "add to the diagonal with " OPTION("jitter") " or " OPTION("jitter_relative")
                       : "leave out its nearly singular directions with " OPTION(
                             "rcond") ", or give a metric with a slightly larger diagonal";
    const std::string advice = has_largest_jitter
                                   ? "Not even a jitter as large as the mean diagonal entry changes that"
                                   : fmt::format("If rounding is the cause, {}{}", more_diagonal, widen);
    throw NotPositiveDefinite(
        fmt::format("{} is not positive definite: its leading minor of order {} is not positive. {}{}",
                    metric.empty() ? "the matrix" : "the metric " + metric, l.first_row + failed + 1, advice,
                    if_indefinite.empty() ? "" : fmt::format(". If it is indefinite, {}", if_indefinite)));
  }
  add_logdet(l, logdet);
}

void CheckFactor::operator()(Device& /*device*/, TileView l, TileView logdet) const {
  if (const Index zero = first_bad_pivot(l); zero < l.rows) {
    fail(ErrorKind::numerical, "the factor is singular: its diagonal has a zero at row {0}, column {0}. {1}",
         l.first_row + zero, if_singular);
  }
  add_logdet(l, logdet);
}

void refuse_overflow(DType dtype, Index row, Index col) {
  fail(ErrorKind::numerical, "the result overflows {} at row {}, column {}. Scale the input{}",
       name_of(dtype), row, col, or_more_range(dtype));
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
      if (!allows_infinity || !std::isinf(largest_part_in(entry)))
        refuse_overflow(tile.dtype, entry.first_row, entry.first_col);
      range->has_infinity = true;
    }
  }
}

}  // namespace outcore
