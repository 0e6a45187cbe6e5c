#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "api/job.hpp"
#include "kernels/cuda/gpu.hpp"

namespace outcore {

struct Finding {
  enum class Status { fact, ok, warning, failure };

  std::string topic;
  std::string text;
  Status status = Status::fact;
};

/// Examines the devices, budgets, scratch folder and libraries, and runs each kernel family on each device.
void examine_machine(const Limits& limits, const std::function<void(const Finding&)>& tell);

/// Says which libraries do not belong together, and the cure, if the CUDA install is mixed.
std::optional<std::string> find_mixed_install(const std::vector<cuda::Library>& libraries);

}  // namespace outcore
