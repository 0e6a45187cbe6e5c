#pragma once

#include <vector>

#include "linalg/krylov/sizes.hpp"

namespace outcore {

/// No iteration makes more passes than this.
inline constexpr Index most_krylov_passes = 500;

/// Throws MethodFailed if the iteration may hand over, and the direct method takes no longer than the few
/// passes that even an easy matrix needs.
void check_worth_trying(const KrylovSizes& sizes);

/// Tells whether the wanted values have converged, from the column that RecordRound keeps. It throws
/// MethodFailed if going on is of no use.
bool has_converged(const KrylovSizes& sizes, const std::vector<double>& record, Index passes);

}  // namespace outcore
