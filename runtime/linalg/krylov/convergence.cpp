#include "linalg/krylov/convergence.hpp"

#include <cmath>

#include "kernels/tile/largest.hpp"
#include "kernels/tile/scalar.hpp"
#include "linalg/common/figures.hpp"
#include "linalg/krylov/tasks.hpp"
#include "support/fail.hpp"

namespace outcore {
namespace {

constexpr Index remembered_rounds = progress::size - progress::residuals - 1;

double worst_recent_residual(const std::vector<double>& record) {
  return *std::max_element(record.begin() + progress::residuals, record.end());
}

/// In a cluster as narrow as the rounding errors, the residual may stay just above the default tolerance.
bool has_stalled_at_rounding(const KrylovSizes& sizes, const std::vector<double>& record) {
  const double now = record[progress::residuals];
  return sizes.tolerance == default_tolerance(sizes.shape, sizes.dtype) &&
         now <= 4 * sizes.tolerance * record[progress::norm] && 2 * now > worst_recent_residual(record);
}

/// Returns the passes that remain if the residual goes on falling as it has lately.
double predict_passes(const KrylovSizes& sizes, const std::vector<double>& record) {
  const double now = record[progress::residuals];
  const double before = worst_recent_residual(record);
  const double rate =
      std::log(before / now) / static_cast<double>(remembered_rounds * sizes.passes_per_round());
  return std::log(now / record[progress::norm] / sizes.tolerance) / rate;
}

}  // namespace

void check_worth_trying(const KrylovSizes& sizes) {
  if (sizes.direct_flops && sizes.affordable_passes < 20 * sizes.passes_per_round())
    throw MethodFailed("the direct method is about as fast as a few passes", 0);
}

bool has_converged(const KrylovSizes& sizes, const std::vector<double>& record, Index passes) {
  const double norm = record[progress::norm];
  const double residual = record[progress::residuals];
  // The passes do not scale A, and the residuals and the certificate need room on both sides of its norm.
  const double least = least_normal_of(sizes.dtype) / std::pow(epsilon_of(sizes.dtype), 1.5);
  if ((norm != 0 && norm < least) || norm > 1 / least) {
    throw MethodFailed(
        fmt::format(
            "the norm of the matrix, about {:.1g}, is too near the end of the range of {} for the Krylov "
            "method: scale the input, or pass " OPTION("method=") "direct",
            norm, name_of(sizes.dtype)),
        passes);
  }
  const bool can_predict = passes > remembered_rounds * sizes.passes_per_round();
  if (residual <= sizes.tolerance * norm || (can_predict && has_stalled_at_rounding(sizes, record)))
    return true;

  // Convergence speeds up as it goes, so the prediction is about twice too high.
  const bool is_dearer =
      sizes.direct_flops &&
      (passes >= sizes.affordable_passes ||
       (can_predict && predict_passes(sizes, record) / 2 > static_cast<double>(sizes.affordable_passes)));
  if (passes < most_krylov_passes && !is_dearer) return false;
  throw MethodFailed(fmt::format("the Krylov method did not converge in {} passes: its residual is {:.2g} "
                                 "times the norm of the matrix, "
                                 "and the tolerance is {:.2g}. Pass " OPTION(
                                     "method=") "direct, or a larger " OPTION("tolerance"),
                                 passes, residual / norm, sizes.tolerance),
                     passes);
}

}  // namespace outcore
