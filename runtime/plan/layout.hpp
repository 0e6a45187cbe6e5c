#pragma once

#include "plan/plan.hpp"

// How the budgets are divided, for a given tile size.

namespace outcore {

/// No kernel has more operands.
inline constexpr Index fewest_slots = 3;

/// One tile size applied to a workload.
class Tiling {
 public:
  Tiling(const Workload& workload, Index tile);

  /// The bytes that the largest tile takes in any memory.
  [[nodiscard]] Bytes slot() const { return slot_; }
  [[nodiscard]] Bytes alignment() const { return alignment_; }
  /// The workload's loop nest, in tiles.
  [[nodiscard]] Box extent() const { return extent_; }
  [[nodiscard]] double loop_points() const { return volume(extent_.rows, extent_.cols, extent_.depth); }

  /// More than it is worth keeping track of at once.
  [[nodiscard]] Index most_commands() const { return static_cast<Index>(2 * loop_points() + 16 * tiles_); }

  [[nodiscard]] Bytes gpu_workspace() const;
  [[nodiscard]] Bytes host_overhead(const Workers& workers, int gpus, Index lookahead) const;

  [[nodiscard]] Bytes least_gpu_budget() const { return fewest_slots * slot_ + gpu_workspace(); }
  [[nodiscard]] Bytes least_host_budget(int gpus) const;

 private:
  Bytes slot_ = 1;
  Bytes alignment_ = 0;
  Box extent_;
  double tiles_ = 0;
  Index longest_diagonal_ = 0;
};

enum class HostUse {
  prefetch,    ///< a cache behind the fastest memory's blocks
  hold_all,    ///< the same, with no room set aside for prefetching
  own_blocks,  ///< it holds larger blocks, which the GPU's blocks subdivide
};

/// A plan that has not had its dry run. The budgets must be at least the tiling's least.
Plan lay_out(const Workload& workload, const Resources& resources, Index tile, HostUse host_use);

}  // namespace outcore
