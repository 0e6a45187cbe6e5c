#pragma once

#include <string>
#include <vector>

#include "linalg/krylov/sizes.hpp"

namespace outcore {

/// No iteration makes more passes than this.
inline constexpr Index most_krylov_passes = 500;

/// Throws MethodFailed if the iteration may hand over, and the direct method takes no longer than the few
/// passes that even an easy matrix needs.
void check_worth_trying(const KrylovSizes& sizes);

/// Returns RecordRound::least_share. A reduction spreads its errors over all the eigenvalues, so beside a
/// dominant one the others are far more accurate than ε‖A‖. Without a tolerance, the iteration aims at that
/// too.
double least_share_of_norm(const KrylovProblem& problem);

/// A reduction often keeps the digits of small values where a few rows or columns dwarf the others, and the
/// iteration cannot. This returns a warning if that may be the case.
std::optional<std::string> doubt_grading(const KrylovProblem& problem, const std::vector<double>& record);

/// Tells whether the wanted values have converged, from the column that RecordRound keeps. It throws
/// MethodFailed if going on is of no use.
bool has_converged(const KrylovSizes& sizes, const std::vector<double>& record, Index passes);

}  // namespace outcore
