#pragma once

#include "io/held.hpp"
#include "job/job.hpp"
#include "plan/plan.hpp"

namespace outcore {

/// Fills in what `limits` leaves open from the machine, and says where it had to lower a budget.
/// Unless a GPU option is given, small jobs stay on the cores, which finish before a GPU has started.
/// Collective: the ranks share out their machine, and all get the same amounts.
Resources choose_resources(const Limits& limits, const Workload& workload, bool gpus_are_warm, HeldBytes held,
                           const Notify& notify, const Ranks& ranks = Ranks::alone());

/// Takes the limits as they are given, whatever this machine has, to plan for ranks that do not run.
Resources model_resources(const Limits& limits, int ranks);

std::filesystem::path choose_scratch_directory(const Limits& limits);

PassContext choose_pass_context(const Limits& limits, Cancellation cancellation = {},
                                const Ranks& ranks = Ranks::alone());

}  // namespace outcore
