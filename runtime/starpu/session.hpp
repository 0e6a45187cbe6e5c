#pragma once

#include <starpu.h>

#include "plan/plan.hpp"

namespace outcore {

/// StarPU, started with the plan's workers and the given policy, whatever the environment says.
class Session {
 public:
  Session(const Plan& plan, starpu_sched_policy& policy);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();
};

}  // namespace outcore
