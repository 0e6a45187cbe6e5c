#pragma once

#include <string>
#include <vector>

#include "outcore/limits.hpp"
#include "plan/plan.hpp"

namespace outcore {

/// The GPUs that fall to one rank.
struct GpuShare {
  std::vector<int> places;  ///< These are positions in the list of GPUs that the rank sees.
  int sharers = 1;          ///< This many ranks use the same GPU, because there are too few.
};

/// Deals GPUs out to ranks in turn. `seen` has the identities of the GPUs that each rank sees: their numbers
/// would not do, since a batch system may show each rank another card as number 0.
GpuShare deal_out_gpus(const std::vector<std::vector<std::string>>& seen, int rank);

inline constexpr int most_gpus = 8;

/// The GPUs that a rank will use.
struct GpuChoice {
  std::vector<int> ids;
  DeviceProfile profile = reference_gpu_profile();
  Bytes free = 0;   ///< Each of them has this much room for tiles.
  Bytes share = 0;  ///< This is the rank's part of that room, which is less where ranks share a GPU.
  bool shares_host_memory = false;
  GpuTeam team;
};

/// Chooses among the GPUs that can run this build, and says why it leaves one out. It throws if there are
/// fewer than `limits` demands. All ranks must call it together.
GpuChoice choose_gpus(const Limits& limits, const Workload& workload, bool gpus_are_warm,
                      const Notify& notify, const Ranks& ranks);

}  // namespace outcore
