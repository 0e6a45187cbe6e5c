#pragma once

#include "plan/plan.hpp"

// How the budgets are divided, for a given tile size.

namespace outcore {

/// One tile size applied to a workload.
class Tiling {
 public:
  Tiling(const Workload& workload, Index tile, const Resources& resources);

  /// The bytes that the largest tile of this size takes in any memory.
  [[nodiscard]] Bytes slot() const { return slot_; }
  [[nodiscard]] Bytes alignment() const { return alignment_; }
  /// Every memory must be able to hold this much at once.
  [[nodiscard]] Bytes largest_task() const { return std::max(3 * slot_, demand_.task); }
  /// Returns the workload's loop nest, in tiles.
  [[nodiscard]] LoopBox extent() const { return extent_; }
  [[nodiscard]] double loop_points() const {
    return std::max(volume(extent_.rows, extent_.cols, extent_.depth), demand_.tasks);
  }

  /// It is never worth keeping track of more instructions than this at once.
  [[nodiscard]] Index most_instructions() const {
    return static_cast<Index>(2 * loop_points() + 16 * tiles_);
  }

  [[nodiscard]] Bytes gpu_workspace() const;
  [[nodiscard]] Bytes host_overhead(const Workers& workers, Index lookahead) const;

  [[nodiscard]] Bytes least_gpu_budget() const { return largest_task() + gpu_workspace(); }
  [[nodiscard]] Bytes least_host_budget() const;

 private:
  int gpus_;
  MemoryDemand demand_;
  Bytes slot_ = 1;
  Bytes alignment_ = 0;
  LoopBox extent_;
  double tiles_ = 0;
  Index longest_diagonal_ = 0;
};

enum class HostUse {
  prefetch,    ///< The host is a cache behind the fastest memory's blocks.
  hold_all,    ///< The host is such a cache, with no room set aside for prefetching.
  reread,      ///< The host is such a cache, but keeps few tiles of the inputs and reads them again.
  own_blocks,  ///< The host holds larger blocks, which the GPU's blocks subdivide.
};

/// A plan that has not had its dry run. The budgets must be at least the tiling's least. With
/// Math::emulated, its residency has an Emulation unless the GPU's budget is too small for one.
Plan lay_out(const Workload& workload, const Resources& resources, Index tile, HostUse host_use,
             Math math = Math::strict);

/// Tells whether the budgets hold the largest task of that tiling.
bool fits(const Tiling& tiling, const Resources& resources);

/// Planning replays every task, so their number is limited.
inline constexpr double most_loop_points = 1e8;

/// The user's tile size, or the best one that the budgets allow. Throws, naming the minimum, if there is
/// none.
Index choose_tile(const Workload& workload, const Resources& resources);

}  // namespace outcore
