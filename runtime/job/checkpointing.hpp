#pragma once

#include "checkpoint/recorder.hpp"
#include "job/run.hpp"
#include "linalg/common/operation.hpp"

namespace outcore {

/// A run's dealings with its checkpoint folder, in the order in which it has them.
class Checkpointing {
 public:
  /// Takes the folder, and refuses a checkpoint of another command.
  Checkpointing(const Job& job, const Operation& operation, const Hooks& hooks, const Ranks& ranks);

  [[nodiscard]] const CheckpointStore& store() const { return store_; }
  [[nodiscard]] bool resumes() const { return store_.found().has_value(); }
  [[nodiscard]] double seconds_ahead() const { return schedule_.seconds_ahead(); }

  /// Binds the plan to the tile and the work space of the saved tasks.
  void constrain(Resources& resources, Workload& workload) const;
  /// Refuses a checkpoint that is damaged or of other inputs. `now`: the inputs will not stay as they are.
  void check_inputs(const Plan& plan, bool now);
  [[nodiscard]] std::unique_ptr<Recorder> record(const Plan& plan, Executor& executor);
  /// Removes the checkpoint, once the results that replace it are on disk.
  void finish(const RunRecord& record);
  void abandon() { store_.clear(); }

 private:
  [[nodiscard]] std::vector<std::uint64_t> digest_inputs(const Plan& plan, Cancellation cancellation) const;

  const Job& job_;
  const Operation& operation_;
  const Hooks& hooks_;
  SaveSchedule schedule_;
  CheckpointStore store_;
  Snapshot start_;
};

/// Throws unless the job's checkpoint options make sense.
void check_checkpoint_options(const Job& job);

/// Waits until the files that a job has written are on disk.
void sync_results(const RunRecord& record);

}  // namespace outcore
