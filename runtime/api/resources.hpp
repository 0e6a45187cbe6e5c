#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "api/job.hpp"
#include "plan/plan.hpp"

namespace outcore {

using Notify = std::function<void(const std::string&)>;

/// Fills in what `limits` leaves open from the machine, and says where it had to lower a budget.
/// Unless a GPU option is given, small jobs stay on the cores, which finish before a GPU has started.
Resources choose_resources(const Limits& limits, const Workload& workload, bool gpus_are_warm,
                           const Notify& notify);

std::filesystem::path choose_scratch_directory(const Limits& limits);

Allowance choose_allowance(const Limits& limits, Cancellation cancellation = {});

}  // namespace outcore
