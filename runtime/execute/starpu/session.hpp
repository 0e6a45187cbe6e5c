#pragma once

#include <starpu.h>

#include "plan/plan.hpp"

namespace outcore {

/// From now on, StarPU and StarPU-MPI read these workers' settings in place of the STARPU_ variables. The
/// process's environment is neither read for them nor changed. StarPU must not be running.
void give_starpu_settings(const Workers& workers);

/// StarPU, started with the plan's workers and the given policy, whatever the environment says.
class StarpuSession {
 public:
  StarpuSession(const Plan& plan, starpu_sched_policy& policy);
  StarpuSession(const StarpuSession&) = delete;
  StarpuSession& operator=(const StarpuSession&) = delete;
  ~StarpuSession();
};

}  // namespace outcore
