#pragma once

#include "api/operation.hpp"
#include "checkpoint/snapshot.hpp"

namespace outcore {

/// The value of "refine" in a fallback's description.
inline constexpr const char* refinement_given_up = "given up";

/// All that shapes a job's result but the entries of its inputs. An option at its default is left out, so a
/// new option does not outdate a stored description.
Description describe(const Job& job, const Operation& operation);

/// Collective. Throws unless all ranks have the same job, as far as its tasks depend on it.
void check_same_job(const Ranks& ranks, const Job& job, const Operation& operation);

/// Collective, for prepared inputs. Nodes may have copies of a file; those must have the same entries.
void check_same_inputs(const Operation& operation, const Allowance& allowance);

/// "jitter was 1e-06, and is now unset"; empty if they are the same.
std::string first_difference(const Description& then, const Description& now);

}  // namespace outcore
