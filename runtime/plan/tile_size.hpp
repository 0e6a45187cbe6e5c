#pragma once

#include "plan/plan.hpp"

namespace outcore {

/// Planning replays every task, so their number is limited.
inline constexpr double most_loop_points = 1e8;

/// The user's tile size, or the best one that the budgets allow. Throws, naming the minimum, if there is
/// none.
Index choose_tile(const Workload& workload, const Resources& resources);

}  // namespace outcore
