#pragma once

#include "api/resources.hpp"

namespace outcore {

inline constexpr int most_gpus = 8;

/// The GPUs that a rank will use.
struct GpuChoice {
  std::vector<int> ids;
  GpuModel model;
  Bytes free = 0;   ///< Each of them has this much room for tiles.
  Bytes share = 0;  ///< This is the rank's part of that room, which is less where ranks share a GPU.
  bool shares_host_memory = false;
};

/// Chooses among the GPUs that can run this build, and says why it leaves one out. It throws if there are
/// fewer than `limits` demands. All ranks must call it together.
GpuChoice choose_gpus(const Limits& limits, const Workload& workload, bool gpus_are_warm,
                      const Notify& notify, const Ranks& ranks);

}  // namespace outcore
