#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "graph/workload.hpp"
#include "plan/host_affinity.hpp"
#include "plan/tally.hpp"
#include "plan/tiered_graph.hpp"
#include "support/ranks.hpp"

// A plan turns shapes and budgets into a tile size, blocks, workers and exact peaks, without the machine.

namespace outcore {

/// Each rank has these resources.
struct Resources {
  int cpus = 1;
  int gpus = 0;
  Bytes gpu_budget = 0;  ///< Each GPU has this budget.
  Bytes host_budget = 0;
  std::optional<Index> tile;
  bool resumes = false;      ///< The tile size is a checkpoint's.
  std::vector<int> gpu_ids;  ///< These are CUDA's numbers for the GPUs.
  int ranks = 1;
  DeviceProfile gpu_profile = reference_gpu_profile();
  /// For tests, a job that may emulate products does so whether or not that pays.
  bool forces_emulation = false;
  GpuTeam team;
  bool models_timeline = false;  ///< The plan is to be shown, so its time is worth modelling closely.

  /// Returns the profile of the devices that do the arithmetic.
  [[nodiscard]] DeviceProfile device() const { return gpus > 0 ? gpu_profile : core_profile(); }
};

struct Workers {
  static constexpr int most_output = 3;
  static constexpr int most_disk = 4;

  std::vector<int> gpu_ids;
  int cpu = 1;
  int output = 1;
  int disk = 1;
  int network = 0;
  int streams = 0;          ///< Each GPU computes on this many, and copies on two more.
  Bytes gpu_workspace = 0;  ///< Each computing stream has this much.
  Index window = 1;         ///< At most this many instructions are submitted and unfinished.
  bool serial = false;      ///< The problem is one tile, and the caller's thread does it all.
  bool on_streams = false;  ///< The host has so little to do that the caller's thread drives the GPU itself.

  [[nodiscard]] bool needs_starpu() const { return !serial && !on_streams; }
  /// Counts the threads that mostly wait.
  [[nodiscard]] int helpers() const { return output + disk + network; }
};

struct Plan {
  Residency residency;
  Workers workers;
  Bytes host_overhead = 0;  ///< This allows for I/O buffers, BLAS's packing buffers and bookkeeping.
  Bytes held_on_gpu = 0;

  bool may_exceed_dry_run = false;  ///< An iterating job may spill more than its dry run predicted.
  Bytes largest_task = 0;           ///< Such a job gets room for this, whether or not its dry run has it.

  // The dry run finds the rest.
  Tally tally;  ///< This is this rank's own.
  std::vector<Tally> rank_tallies;
  double seconds = 0;     ///< Without a Timeline, this is the effort of the busiest lane of any rank.
  double effort = 0;      ///< This is the sum of effort_of() over all instructions.
  double gpu_effort = 0;  ///< This is the part of that sum which the GPUs' arithmetic takes.
  double host_bytes = 0;  ///< The instructions of all other lanes handle this many bytes.
  /// Plans are compared by this time, which leaves out the check, and allows for lanes that overlap in part.
  double cautious_seconds = 0;
  double core_seconds = 0;       ///< The cores are busy for this long, without the check.
  double gain_by_emulation = 0;  ///< A strict plan may know how many times as fast one that emulates is.
  struct Stage {
    std::string_view name;
    double seconds = 0;             ///< Only a Timeline finds this.
    std::vector<double> gpu_flops;  ///< Each of this rank's GPUs does this many.
  };
  std::vector<Stage> stages;         ///< They are in the order in which they begin.
  HostAffinity affinity{0};          ///< This stays empty unless there are several GPUs.
  std::vector<Instruction> samples;  ///< A GPU task of each kind and shape runs early, to load its code.
  std::shared_ptr<const void> sampled_matrices;  ///< This keeps the samples' tiles valid.

  [[nodiscard]] Bytes peak_gpu(const Tally& counts) const {
    return held_on_gpu + counts.gpu_extent + workers.streams * workers.gpu_workspace;
  }
  [[nodiscard]] Bytes peak_host(const Tally& counts) const { return counts.host_extent + host_overhead; }

  /// Returns the time for which an instruction is likely to fill its lane.
  [[nodiscard]] double likely_seconds(const Instruction& instruction) const;
  /// Returns a cautious model of that time, over the number of such lanes. The plan's choices rest on it, and
  /// a progress bar weighs arithmetic against I/O by it.
  [[nodiscard]] double effort_of(const Instruction& instruction) const;
};

/// Returns the likely time of the pass over the inputs that comes before the first task.
double scan_seconds(const Workload& workload, const Resources& resources);

/// Submits a job's tasks, which must be the same on each call.
using SubmitTasks = std::function<void(Graph&)>;

/// Plans and dry-runs the tasks. If a budget is too small, it throws and names the minimum. All ranks call it
/// together; a single process whose resources name several ranks plans for them all.
Plan make_plan(const Workload& workload, const Resources& resources, const SubmitTasks& submit,
               Cancellation cancellation = {}, const Ranks& ranks = Ranks::alone());

}  // namespace outcore
