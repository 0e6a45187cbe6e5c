#include "linalg/krylov/convergence.hpp"

#include <cmath>

#include "kernels/tile/largest.hpp"
#include "kernels/tile/scalar.hpp"
#include "linalg/common/figures.hpp"
#include "linalg/krylov/tasks.hpp"
#include "support/fail.hpp"

namespace outcore {
namespace {

constexpr Index remembered_rounds = progress::size - progress::history - 1;

/// Returns by what factor the relative residual has fallen in the remembered rounds.
double recent_gain(const std::vector<double>& record) {
  return *std::max_element(record.begin() + progress::history, record.end()) / record[progress::history];
}

/// Tells whether a residual that no longer falls is close enough to the goal. Among values that are rounding
/// errors, or in a cluster as narrow as those, the residual never reaches the goal.
bool is_near_enough(const KrylovSizes& sizes, const std::vector<double>& record, double goal) {
  if (sizes.tolerance) return false;
  const double allowed = sizes.direct_flops ? epsilon_of(sizes.dtype) : 4 * goal;
  return record[progress::history] <= 4 * goal ||
         record[progress::residual] <= allowed * record[progress::norm];
}

/// Convergence speeds up as it goes, so half of what the recent gain predicts is a fair guess.
double predict_passes(const KrylovSizes& sizes, const std::vector<double>& record, double goal) {
  const double rounds =
      std::log(record[progress::history] / goal) / std::log(recent_gain(record)) * remembered_rounds;
  return rounds * static_cast<double>(sizes.passes_per_round()) / 2;
}

}  // namespace

double least_share_of_norm(const KrylovProblem& problem) {
  return problem.tolerance ? 1 : 1 / (8 * std::sqrt(static_cast<double>(problem.shorter_side())));
}

std::optional<std::string> doubt_grading(const KrylovProblem& problem, const std::vector<double>& record) {
  const double harmless = is_double_precision(problem.dtype) ? 1e5 : 1e3;
  const double norm = record[progress::norm];
  if (problem.tolerance || record[progress::grading] <= harmless ||
      norm <= harmless * record[progress::least_value])
    return std::nullopt;
  return fmt::format(
      "the rows or columns of the matrix differ in scale by a factor of about {:.0e}, and the Krylov method "
      "leaves each value "
      "an error of about {:.0e}: " OPTION("method=") "direct may give the smaller ones more digits",
      record[progress::grading], epsilon_of(problem.dtype) * norm);
}

void check_worth_trying(const KrylovSizes& sizes) {
  if (sizes.direct_flops && sizes.affordable_passes < 20 * sizes.passes_per_round())
    throw MethodFailed("the direct method is about as fast as a few passes", 0);
}

bool has_converged(const KrylovSizes& sizes, const std::vector<double>& record, Index passes) {
  const double norm = record[progress::norm];
  const double residual = record[progress::residual];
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
  const double goal = sizes.tolerance.value_or(default_tolerance(sizes.shape, sizes.dtype));
  if (const auto doubt = doubt_grading(sizes, record); doubt && sizes.direct_flops && residual <= goal * norm)
    throw MethodFailed(*doubt, passes);
  const bool can_predict = passes > remembered_rounds * sizes.passes_per_round();
  const bool has_stalled = passes >= most_krylov_passes || (can_predict && recent_gain(record) < 1.25);
  if (record[progress::history] <= goal || (has_stalled && is_near_enough(sizes, record, goal))) return true;

  const auto affordable = static_cast<double>(sizes.affordable_passes);
  const bool is_dearer =
      sizes.direct_flops && (passes >= sizes.affordable_passes ||
                             (can_predict && predict_passes(sizes, record, goal) > affordable));
  if (passes < most_krylov_passes && !is_dearer) return false;
  throw MethodFailed(fmt::format("the Krylov method did not converge in {} passes: its residual is {:.2g} "
                                 "times the norm of the matrix, "
                                 "and the tolerance is {:.2g}. Pass " OPTION(
                                     "method=") "direct, or a larger " OPTION("tolerance"),
                                 passes, residual / norm, goal),
                     passes);
}

}  // namespace outcore
