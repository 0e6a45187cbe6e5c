#pragma once

#include "job/job.hpp"

namespace outcore {

struct Finding {
  enum class Status { fact, ok, warning, failure };

  std::string topic;
  std::string text;
  Status status = Status::fact;
};

/// Examines the devices, budgets, scratch folder and libraries, and runs each kernel family on each device.
void examine_machine(const Limits& limits, const std::function<void(const Finding&)>& tell);

}  // namespace outcore
