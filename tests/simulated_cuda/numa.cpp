// A machine of one NUMA node cannot show where memory lies, so this takes the place of hwloc's binding.
//   SIMULATED_NODES_LOG  a file that gets the GPU, the node and the bytes of each copy of bound memory

#include "tests/simulated_cuda/numa.hpp"

#include <hwloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "tests/simulated_cuda/cards.hpp"

namespace {

struct Binding {
  std::uintptr_t end = 0;
  int node = 0;
};

std::mutex mutex;

/// The key is the first address.
std::map<std::uintptr_t, Binding>& bindings() {
  static std::map<std::uintptr_t, Binding> all;
  return all;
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
  const auto first = reinterpret_cast<std::uintptr_t>(addr);
  if (is_untouched(addr, len)) bindings()[first] = {first + len, hwloc_bitmap_first(set)};
  return 0;
}

void simulated::log_copy(const void* host, std::size_t bytes) {
  const char* const log = std::getenv("SIMULATED_NODES_LOG");
  if (log == nullptr) return;
  const std::lock_guard lock(mutex);
  const auto start = reinterpret_cast<std::uintptr_t>(host);
  for (const auto& [first, binding] : bindings()) {
    const std::uintptr_t from = std::max(first, start);
    const std::uintptr_t to = std::min(binding.end, start + bytes);
    if (from < to)
      std::ofstream(log, std::ios::app) << current_gpu() << ' ' << binding.node << ' ' << to - from << '\n';
  }
}
