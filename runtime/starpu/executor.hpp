#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>

#include "plan/plan.hpp"
#include "starpu/tiers.hpp"

namespace outcore {

/// A command that has run.
struct Completion {
  const Command& command;
  int worker = 0;
  Clock::time_point start;
  Clock::time_point end;
};

struct ExecutorOptions {
  std::filesystem::path scratch_directory;
  /// Called for each command, on the submitting thread.
  std::function<void(const Completion&)> on_completion;
  Cancellation cancellation;
  WarmStart* warm = nullptr;  ///< needed if the plan has a GPU
  Clock::time_point start_by = Clock::time_point::max();
  /// Limits the work that is submitted and not finished, and so the time that drain() takes.
  double seconds_ahead = std::numeric_limits<double>::infinity();
};

/// Runs commands. After one fails, later ones are skipped, and push() or drain() throws the error of the
/// earliest failed command once nothing is running any more. With several ranks they throw at once, and
/// drain() is collective.
class Executor : public CommandSink {
 public:
  [[nodiscard]] virtual const Tiers& tiers() const = 0;
  /// Collective: after a failure on any rank, it must come before the executor ends.
  virtual void abandon() {}
};

/// Allocates the plan's memory and starts its workers. Only one executor may live in a process at a time.
std::unique_ptr<Executor> start_executor(const Plan& plan, ExecutorOptions options);

}  // namespace outcore
