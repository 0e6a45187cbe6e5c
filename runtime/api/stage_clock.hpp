#pragma once

#include <utility>

#include "api/record.hpp"
#include "starpu/executor.hpp"

namespace outcore {

/// Stages overlap at their ends, so the time since the last task ended goes to the stage of the next to end.
class StageClock {
 public:
  explicit StageClock(Record& report) : stages_(report.stages) {
    for (const std::string_view name : report.plan.stages) stages_.push_back({name});
  }

  void start() { last_ = Clock::now(); }

  void add(const Completion& done) {
    for (Record::Stage& stage : stages_) {
      if (stage.name != done.command.stage || done.end <= last_) continue;
      stage.seconds += std::chrono::duration<double>(done.end - std::exchange(last_, done.end)).count();
    }
  }

 private:
  std::vector<Record::Stage>& stages_;
  Clock::time_point last_;
};

}  // namespace outcore
