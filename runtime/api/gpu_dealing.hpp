#pragma once

#include <string>
#include <vector>

namespace outcore {

/// The GPUs that fall to one rank.
struct GpuShare {
  std::vector<int> places;  ///< These are positions in the list of GPUs that the rank sees.
  int sharers = 1;          ///< This many ranks use the same GPU, because there are too few.
};

/// Deals GPUs out to ranks in turn. `seen` has the identities of the GPUs that each rank sees: their numbers
/// would not do, since a batch system may show each rank another card as number 0.
GpuShare deal_out_gpus(const std::vector<std::vector<std::string>>& seen, int rank);

}  // namespace outcore
