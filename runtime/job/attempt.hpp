#pragma once

#include "job/checkpointing.hpp"
#include "job/program.hpp"

namespace outcore {

/// What the steps of one attempt at a job share.
struct Attempt {
  const Job& job;
  const Hooks& hooks;
  RuntimeContext& context;
  Program& program;
  RunRecord& record;
  std::optional<Checkpointing> checkpoint;

  /// Submits the program, without the tasks that its checkpoint has done.
  void submit(Graph& graph, RunRecord& figures, const Program::RunMode& mode) const;
};

/// Chooses the resources and makes the plan, which go into the record. It throws if the job cannot fit.
void plan_attempt(Attempt& attempt);

/// Runs the planned tasks. The attempt's set-up counts from `start`.
void execute_attempt(Attempt& attempt, Clock::time_point start);

}  // namespace outcore
