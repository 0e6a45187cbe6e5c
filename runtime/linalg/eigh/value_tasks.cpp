#include "linalg/eigh/value_tasks.hpp"

#include "kernels/tile/scalar.hpp"
#include "support/fail.hpp"

namespace outcore {
namespace {

std::string if_only_small(DType precision) {
  if (is_double_precision(precision)) return "";
  return fmt::format(
      "If that eigenvalue is small but not zero, as under a ridge, compute with " OPTION("dtype=") "{}. ",
      name_of(promote(precision, DType::f64)));
}

}  // namespace

double rounding_of_eigenvalues(Index n, DType precision) {
  return (4 + std::sqrt(static_cast<double>(n))) * epsilon_of(precision);
}

void CheckConvergence::operator()(Device& /*device*/, TileView status) const {
  if (const std::int32_t code = *status.as<std::int32_t>(); code != 0)
    throw VendorGaveUp(fmt::format("syevd did not converge (status {})", code), order);
}

void RoundValues::operator()(Device& /*device*/, TileView values, TileView part) const {
  dispatch(part.dtype, [&]<class T>(T) {
    for (Index i = 0; i < part.rows; ++i)
      part.at<T>(i, 0) = scalar_cast<T>(values.at<double>(part.first_row + i, 0));
  });
}

void RaiseValues::operator()(Device& /*device*/, TileView values, TileView powers, TileView rank,
                             TileView condition) const {
  const Index n = values.rows;
  const double* const lambda = values.as<double>();
  const double largest = n == 0 ? 0 : std::max(-lambda[0], lambda[n - 1]);
  if (!std::isfinite(largest)) fail(ErrorKind::numerical, "the eigenvalues overflow f64. Scale the input");
  const double rounding = rounding_of_eigenvalues(n, precision);
  const bool is_whole = exponent == std::trunc(exponent);
  double least = largest;
  Index kept = 0;

  for (Index i = 0; i < n; ++i) {
    const double ratio = largest == 0 ? 0 : std::abs(lambda[i]) / largest;
    const bool has_no_power = lambda[i] < 0 && !is_whole;
    const bool dropped = (rcond && ratio <= *rcond) || (has_no_power && ratio <= rounding);
    if (exponent < 0 && !rcond && ratio <= rounding) {
      fail(ErrorKind::numerical,
           "the matrix is singular to working precision, so it has no power {}: eigenvalue {} is {:.3g}, and "
           "the largest magnitude {:.3g}. {}Pass " OPTION(
               "rcond=") "{:.1g} or more to leave such eigenvalues out",
           exponent, i, lambda[i], largest, if_only_small(precision), 2 * rounding);
    }
    if (has_no_power && !dropped) {
      // The hint is rounded to two digits, and must still cover the eigenvalue and be a valid cutoff.
      const double cutoff = 1.1 * ratio;
      fail(ErrorKind::numerical,
           "the matrix is not positive semidefinite, so it has no Hermitian power {}: eigenvalue {} is "
           "{:.3g}, and the largest magnitude {:.3g}{}",
           exponent, i, lambda[i], largest,
           cutoff < 0.5
               ? fmt::format(". If that is noise, pass " OPTION("rcond=") "{:.2g} or more to leave it out",
                             cutoff)
               : "");
    }
    powers.at<double>(i, 0) = dropped ? 0 : std::pow(lambda[i], exponent);
    kept += !dropped && (rcond || ratio > rounding) ? 1 : 0;
    least = std::min(least, std::abs(lambda[i]));
  }
  rank.at<double>(0, 0) = static_cast<double>(kept);
  condition.at<double>(0, 0) = largest == 0 ? 0 : least / largest;
}

}  // namespace outcore
