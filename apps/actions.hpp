#pragma once

#include "job/options.hpp"
#include "job/registry.hpp"

namespace outcore::cli {

/// Carries a request out and prints what it has to say. Throws an Error if it fails.
void carry_out(const Request& request, Cancellation cancellation, const Ranks& ranks);

/// `outcore run`: checks the whole file, then runs its jobs in order. Throws the first job's failure, after
/// the report.
void run_batch(const Request& command, Cancellation cancellation, const Ranks& ranks);

}  // namespace outcore::cli
