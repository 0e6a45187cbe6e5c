#include "checkpoint/replay.hpp"
#include "job/attempt.hpp"
#include "plan/distributed_graph.hpp"

namespace outcore {
namespace {

/// Stages overlap at their ends, so the time since the last task ended goes to the stage of the next to end.
void time_stage(const Completion& done, Clock::time_point& last_end, RunRecord& record) {
  for (RunRecord::Stage& stage : record.stages) {
    if (stage.name == done.instruction.stage && done.end > last_end)
      stage.seconds += std::chrono::duration<double>(done.end - std::exchange(last_end, done.end)).count();
  }
}

}  // namespace

void Attempt::submit(Graph& graph, RunRecord& figures, const Program::RunMode& mode) const {
  if (!job.checkpoint) return program.submit(graph, figures, mode);
  Replay replay(graph, checkpoint ? &checkpoint->store() : nullptr, record.resources.ranks);
  program.submit(replay, figures, mode);
}

void execute_attempt(Attempt& attempt, Clock::time_point start) {
  constexpr std::chrono::milliseconds set_up_time{850};
  const Hooks& hooks = attempt.hooks;
  const Ranks& ranks = *attempt.context.ranks;
  RunRecord& record = attempt.record;
  const Plan& plan = record.plan;
  for (const Plan::Stage& stage : plan.stages) record.stages.push_back({stage.name});
  Tally tally;
  double effort = 0;
  Clock::time_point last_end;
  const auto count = [&](const Completion& done) {
    tally.add(done.instruction);
    time_stage(done, last_end, record);
    effort += plan.effort_of(done.instruction);
    hooks.on_completion(done, effort < plan.effort ? effort / plan.effort : 1);
  };
  ExecutorOptions options{record.scratch_directory, count, hooks.cancellation, &attempt.context.warm,
                          start + set_up_time};
  options.ranks = &ranks;
  if (attempt.checkpoint) {
    options.cancellation.requested = nullptr;  // The recorder stops the run, between two tasks.
    options.seconds_ahead = attempt.checkpoint->seconds_ahead();
  }
  std::shared_ptr<const void> matrices;  // If the graph unwinds first, running instructions still name them.
  const auto executor = start_executor(plan, std::move(options));
  bool is_pinned = true;
  const auto check_pinning = [&] {
    if (!executor->memory().pinned() && std::exchange(is_pinned, false))
      hooks.notify("the driver refused to pin host memory, so copies to the GPU are slow");
  };
  check_pinning();
  const auto recorder = attempt.checkpoint ? attempt.checkpoint->record(plan, *executor) : nullptr;
  InstructionSink* const sink = recorder ? static_cast<InstructionSink*>(recorder.get()) : executor.get();
  const std::unique_ptr<Graph> graph = make_graph(plan.residency, {{ranks.index(), sink}});
  matrices = graph->matrices();
  const auto ignore_stops = [&] {
    if (recorder) recorder->ignore_stops();  // A checkpoint is of no use once the input is overwritten.
  };
  try {
    ranks.together([&] {
      record.seconds.setup = seconds_since(start);
      last_end = Clock::now();
      attempt.submit(*graph, record, {true, ignore_stops});
    });
  } catch (...) {
    executor->abandon();
    throw;
  }
  record.set_tallies(ranks.join(std::vector{tally}));
  check_pinning();  // Some of the arena is pinned in the background.
  if (!recorder) return;
  // Where long passes are still to come, no tiles will exist for a signal to save.
  if (ranks.any(record.staged > 0) || attempt.program.operation().leaves_doubt(record)) recorder->save();
  record.checkpoints = recorder->counts();
}

}  // namespace outcore
