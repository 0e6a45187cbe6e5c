// A machine of one NUMA node cannot show where memory lies, so this file replaces hwloc's binding.
//   SIMULATED_NODES_LOG  a file that gets the GPU, the node and the bytes of each copy of bound memory

#include "tests/simulated_cuda/numa.hpp"

#include <hwloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <mutex>
#include <utility>
#include <vector>

#include "support/sizes.hpp"
#include "tests/simulated_cuda/cards.hpp"

namespace {

using outcore::Range;

std::mutex mutex;
std::vector<std::pair<Range, int>> nodes_of_addresses;

Range addresses_of(const void* data, std::size_t bytes) {
  const auto first = reinterpret_cast<std::intptr_t>(data);
  return {first, first + static_cast<std::intptr_t>(bytes)};
}

bool is_untouched(const void* pages, std::size_t bytes) {
  std::vector<unsigned char> resident((bytes + getpagesize() - 1) / getpagesize());
  return mincore(const_cast<void*>(pages), bytes, resident.data()) == 0 &&
         std::ranges::none_of(resident, [](unsigned char page) { return (page & 1U) != 0; });
}

}  // namespace

// As on a real machine, the binding has no effect on pages that exist already.
int hwloc_set_area_membind(hwloc_topology_t /*topology*/, const void* addr, std::size_t len,
                           hwloc_const_bitmap_t set, hwloc_membind_policy_t /*policy*/, int /*flags*/) {
  const std::lock_guard lock(mutex);
  if (is_untouched(addr, len))
    nodes_of_addresses.emplace_back(addresses_of(addr, len), hwloc_bitmap_first(set));
  return 0;
}

void simulated::log_copy(const void* host, std::size_t bytes) {
  const char* const log = std::getenv("SIMULATED_NODES_LOG");
  if (log == nullptr) return;
  const std::lock_guard lock(mutex);
  for (const auto& [addresses, node] : nodes_of_addresses) {
    if (const auto copied = addresses_of(host, bytes).within(addresses).size(); copied > 0)
      std::ofstream(log, std::ios::app) << current_gpu() << ' ' << node << ' ' << copied << '\n';
  }
}
