#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "execute/run_memory.hpp"
#include "plan/plan.hpp"

namespace outcore {

/// An instruction that has run.
struct Completion {
  const Instruction& instruction;
  int worker = 0;
  Clock::time_point start;
  Clock::time_point end;
};

struct ExecutorOptions {
  std::filesystem::path scratch_directory;
  /// Called for each instruction, on the submitting thread.
  std::function<void(const Completion&)> on_completion;
  Cancellation cancellation;
  WarmStart* warm = nullptr;  ///< A plan that has a GPU needs this.
  Clock::time_point start_by = Clock::time_point::max();
  /// Limits the work that is submitted and not finished, and so the time that drain() takes.
  double seconds_ahead = std::numeric_limits<double>::infinity();
  const Ranks* ranks = &Ranks::alone();
};

/// Runs instructions. After one fails, later ones are skipped, and push() or drain() throws the error of the
/// earliest failed instruction once nothing is running any more. With several ranks they throw at once, and
/// drain() is collective.
class Executor : public InstructionSink {
 public:
  [[nodiscard]] virtual const RunMemory& memory() const = 0;
  /// After a failure on any rank, all must call this before their executors end.
  virtual void abandon() {}
};

/// Allocates the plan's memory and starts its workers. Only one executor may live in a process at a time.
std::unique_ptr<Executor> start_executor(const Plan& plan, ExecutorOptions options);

/// Starts the executor for a plan of several tiles. Each instruction becomes a StarPU task, and each buffer a
/// data handle from which StarPU infers the dependencies.
std::unique_ptr<Executor> start_starpu_executor(const Plan& plan, ExecutorOptions options);

/// Starts the executor for a plan whose Workers::on_streams is set.
std::unique_ptr<Executor> start_stream_executor(const Plan& plan, ExecutorOptions options);

/// StarPU indexes its arrays by CUDA's number for a GPU, so it can only drive those numbered below this.
int starpu_gpu_limit();

/// Returns the version of the loaded StarPU.
std::string describe_starpu();

}  // namespace outcore
