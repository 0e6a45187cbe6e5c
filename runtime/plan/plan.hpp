#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "residency/tally.hpp"
#include "residency/tiered_graph.hpp"
#include "support/cancellation.hpp"

// From shapes and budgets to a tile size, blocks, workers and exact peaks. Nothing here touches the machine.

namespace outcore {

/// What an algorithm with work space of its own needs at least, for one tile size.
struct Demand {
  Bytes task = 0;    ///< the operands of its largest task
  Bytes heap = 0;    ///< what its host kernels allocate at once
  double tiles = 0;  ///< besides those of Workload::shapes
  double tasks = 0;

  /// Of one algorithm after the other.
  Demand operator+(const Demand& next) const {
    return {std::max(task, next.task), std::max(heap, next.heap), tiles + next.tiles,
            std::max(tasks, next.tasks)};
  }
};

/// What the plan needs to know of an operation.
struct Workload {
  DType dtype = DType::f64;
  std::optional<DType> narrow;  ///< of most of its tiles, if that is not `dtype`
  std::vector<Shape> shapes;    ///< one for each shape of matrix that it makes
  Box extent{1, 1, 1};          ///< its largest loop nest, in elements
  double elements = 0;          ///< how many it holds at once, if nothing spills
  double least_kept = 0;        ///< No order of its tasks holds fewer elements at its peak.
  double flops = 0;

  /// It passes over its matrix again and again, so one GPU should keep all that it can, in large tiles.
  bool sweeps = false;
  bool has_halves = false;  ///< its operands are in half precision
  bool iterates = false;    ///< it repeats tasks that a dry run submits once, as often as the data asks
  bool has_panels = false;  ///< its large operands are panels of its own, so the tiles need not be large too
  bool has_nests = true;    ///< It has loops over three tile indices, whose order the plan's blocks decide.
  std::function<Demand(const Room&)> demand;  ///< it is asked with a room of no bytes
  /// The largest order at which one tile beats many, on a GPU or on the cores.
  std::function<Index(bool on_gpu)> one_tile_order = [](bool on_gpu) { return on_gpu ? 2048 : 1024; };

  [[nodiscard]] DType tile_dtype() const { return narrow.value_or(dtype); }
};

/// What a plan assumes of each GPU. The defaults are what an H100 sustains.
struct GpuModel {
  double single_flops = 4e13;
  double double_slowdown = 1;  ///< An f64 flop takes this many times as long as an f32 one.
  double tf32_speedup = 10;
  double half_speedup = 20;
  int most_streams = 6;  ///< This many streams may compute at once.
};

/// Those of each rank.
struct Resources {
  int cpus = 1;
  int gpus = 0;
  Bytes gpu_budget = 0;  ///< for each GPU
  Bytes host_budget = 0;
  std::optional<Index> tile;
  bool resumes = false;      ///< the tile is a checkpoint's
  std::vector<int> gpu_ids;  ///< CUDA's number for each of the GPUs
  int ranks = 1;
  GpuModel gpu_model;
};

struct Workers {
  static constexpr int most_output = 3;
  static constexpr int most_disk = 4;

  std::vector<int> gpu_ids;
  GpuModel gpu_model;
  int cpu = 1;
  int output = 1;
  int disk = 1;
  int network = 0;
  int streams = 0;          ///< that compute, on each GPU; it has one more for each direction of copy
  Bytes gpu_workspace = 0;  ///< of each such stream
  Index window = 1;         ///< the most commands that are submitted and not finished
  bool serial = false;      ///< the problem is one tile, and the caller's thread does it all

  /// The threads that mostly wait.
  [[nodiscard]] int helpers() const { return output + disk + network; }
};

struct Plan {
  Residency residency;
  Workers workers;
  Bytes host_overhead = 0;  ///< an allowance for I/O buffers, BLAS's packing buffers and bookkeeping

  bool may_spill_more = false;  ///< than its dry run, since it iterates

  // From the dry run:
  Tally tally;  ///< this rank's
  std::vector<Tally> rank_tallies;
  double seconds = 0;                    ///< a model: the effort of the busiest lane of any rank
  double effort = 0;                     ///< the sum of effort_of over all commands
  double gpu_effort = 0;                 ///< that of the GPUs' arithmetic
  std::vector<std::string_view> stages;  ///< in the order in which they begin
  std::vector<Command> samples;  ///< one GPU task of each kind and shape, to load its code ahead of time
  std::shared_ptr<const void> sampled_matrices;  ///< keeps the samples' tiles valid

  [[nodiscard]] Bytes peak_gpu(const Tally& counts) const {
    return counts.gpu_extent + workers.streams * workers.gpu_workspace;
  }
  [[nodiscard]] Bytes peak_host(const Tally& counts) const { return counts.host_extent + host_overhead; }

  /// A rough model of a command's seconds, by which a progress bar weighs arithmetic against I/O.
  [[nodiscard]] double effort_of(const Command& command) const;
};

/// Submits an operation's tasks: the same ones each time that it is called.
using Program = std::function<void(Graph&)>;

/// Plans and dry-runs `program`. Throws, naming the minimum, if a budget is too small.
/// It is collective over the cancellation's ranks. A single process that is given several plans for them all.
Plan make_plan(const Workload& workload, const Resources& resources, const Program& program,
               Cancellation cancellation = {});

}  // namespace outcore
