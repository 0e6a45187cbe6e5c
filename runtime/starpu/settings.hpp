#pragma once

#include "plan/plan.hpp"

namespace outcore {

/// From now on, StarPU and StarPU-MPI read these workers' settings in place of the STARPU_ variables. The
/// process's environment is neither read for them nor changed. StarPU must not be running.
void give_starpu_settings(const Workers& workers);

}  // namespace outcore
