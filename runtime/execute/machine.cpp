#include "execute/machine.hpp"

#include <hwloc.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <vector>

#include "support/mapped_output.hpp"
#include "support/sizes.hpp"

namespace outcore {
namespace {

namespace fs = std::filesystem;

/// Returns the number that starts a file, or that follows the word `key` in it.
std::optional<Index> read_number(const fs::path& path, std::string_view key = {}) {
  std::ifstream file(path);
  for (std::string word; !key.empty() && file >> word && word != key;) {
  }
  Index number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

/// Returns the folders of the process's cgroups for a controller, and their parents, whose limits hold too.
std::vector<fs::path> cgroup_folders(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> folders;
  std::ifstream file(root / "proc/self/cgroup");
  for (std::string id, controllers, path;
       std::getline(file, id, ':') && std::getline(file, controllers, ':') && std::getline(file, path);) {
    const bool unified = controllers.empty();
    if (!unified && ("," + controllers + ",").find("," + controller + ",") == std::string::npos) continue;
    fs::path folder = root / "sys/fs/cgroup" / controllers;
    folders.push_back(folder);
    for (const fs::path& part : fs::path(path).relative_path()) folders.push_back(folder /= part);
  }
  return folders;
}

int cores_in_affinity_mask() {
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) return 1;
  const std::shared_ptr<hwloc_topology> owner(topology, hwloc_topology_destroy);
  const std::shared_ptr<hwloc_bitmap_s> mask(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  if (hwloc_topology_load(topology) != 0 ||
      hwloc_get_cpubind(topology, mask.get(), HWLOC_CPUBIND_THREAD) != 0)
    return 1;
  int cores = 0;
  for (hwloc_obj_t core = nullptr; (core = hwloc_get_next_obj_covering_cpuset_by_type(
                                        topology, mask.get(), HWLOC_OBJ_CORE, core)) != nullptr;) {
    ++cores;
  }
  return std::max(cores > 0 ? cores : hwloc_bitmap_weight(mask.get()), 1);
}

int count_cores() {
  Index cores = cores_in_affinity_mask();
  for (const fs::path& folder : cgroup_folders("/", "cpu")) {
    Index quota = read_number(folder / "cpu.cfs_quota_us").value_or(0);
    Index period = read_number(folder / "cpu.cfs_period_us").value_or(0);
    if (quota == 0) std::ifstream(folder / "cpu.max") >> quota >> period;
    if (quota > 0 && period > 0) cores = std::min(cores, ceil_div(quota, period));
  }
  return static_cast<int>(cores);
}

}  // namespace

int usable_cores() {
  // Loading the topology takes milliseconds, so the answer stands until the mask changes.
  thread_local cpu_set_t counted{};
  thread_local int cores = 0;
  cpu_set_t mask{};
  if (sched_getaffinity(0, sizeof mask, &mask) != 0 || cores == 0 || CPU_EQUAL(&mask, &counted) == 0) {
    cores = count_cores();
    counted = mask;
  }
  return cores;
}

HostMemory host_memory(const fs::path& root) {
  const Bytes physical = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  HostMemory memory;
  memory.total = read_number(root / "proc/meminfo", "MemTotal:").value_or(physical / KiB) * KiB;
  memory.available = read_number(root / "proc/meminfo", "MemAvailable:").value_or(memory.total / KiB) * KiB;

  for (const fs::path& folder : cgroup_folders(root, "memory")) {
    const bool unified = fs::exists(folder / "memory.max");
    const auto limit = read_number(folder / (unified ? "memory.max" : "memory.limit_in_bytes"));
    if (!limit) continue;
    const Bytes used =
        read_number(folder / (unified ? "memory.current" : "memory.usage_in_bytes")).value_or(0);
    const std::string prefix = unified ? "" : "total_";
    const Bytes cached = read_number(folder / "memory.stat", prefix + "inactive_file").value_or(0) +
                         read_number(folder / "memory.stat", prefix + "active_file").value_or(0);
    memory.total = std::min(memory.total, *limit);
    memory.available =
        std::min(memory.available, std::max<Bytes>(*limit - std::max<Bytes>(used - cached, 0), 0));
  }
  return memory;
}

std::optional<Bytes> address_space_left() {
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return std::nullopt;
  return static_cast<Bytes>(limit.rlim_cur) - read_number("/proc/self/status", "VmSize:").value_or(0) * KiB;
}

fs::path default_scratch_directory() {
  const char* const preferred = std::getenv("TMPDIR");
  for (const char* directory : {preferred, "/tmp", "/var/tmp", "."}) {
    if (directory != nullptr && access(directory, W_OK | X_OK) == 0 && !is_in_memory(directory))
      return directory;
  }
  return "/tmp";
}

}  // namespace outcore
