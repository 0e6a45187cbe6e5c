#pragma once

#include "api/commands.hpp"

namespace outcore::cli {

/// `outcore run`: checks the whole file, then runs its jobs in order. Throws the first job's failure, after
/// the report.
void run_batch(const Request& command, Cancellation cancellation);

}  // namespace outcore::cli
