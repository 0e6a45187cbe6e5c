#pragma once

#include "starpu/executor.hpp"

namespace outcore {

/// Each command becomes a StarPU task, and each buffer a data handle from which StarPU infers the
/// dependencies.
std::unique_ptr<Executor> start_starpu_executor(const Plan& plan, ExecutorOptions options);

}  // namespace outcore
