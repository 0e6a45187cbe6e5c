#include "api/gpu_dealing.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace outcore {

GpuShare deal_out_gpus(const std::vector<std::vector<std::string>>& seen, int rank) {
  // The ranks that have the least choice go first.
  std::vector<int> order(seen.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int other) { return seen[other].size(); });

  GpuShare share;
  std::map<std::string, int> users;
  // In the first round each rank gets a GPU, even if it has to share. Later rounds deal out those left over.
  for (std::size_t round = 0; round < seen[rank].size(); ++round) {
    for (const int other : order) {
      const auto least_used =
          std::ranges::min_element(seen[other], {}, [&](const std::string& gpu) { return users[gpu]; });
      if (least_used == seen[other].end() || (round > 0 && users[*least_used] > 0)) continue;
      ++users[*least_used];
      if (other == rank) share.places.push_back(static_cast<int>(least_used - seen[other].begin()));
    }
  }
  if (!share.places.empty()) share.sharers = users[seen[rank][share.places.front()]];
  return share;
}

}  // namespace outcore
