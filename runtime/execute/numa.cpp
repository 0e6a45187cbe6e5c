#include "execute/numa.hpp"

#include <hwloc.h>

#include <memory>

#include "kernels/cuda/gpu.hpp"

namespace outcore {
namespace {

/// Returns null on a machine of one node. To list the PCI devices takes long, so only other machines do that.
hwloc_topology_t load_topology() {
  hwloc_topology_t topology = nullptr;
  for (const auto devices : {HWLOC_TYPE_FILTER_KEEP_NONE, HWLOC_TYPE_FILTER_KEEP_ALL}) {
    if (topology != nullptr) hwloc_topology_destroy(topology);
    if (hwloc_topology_init(&topology) != 0) return nullptr;
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PCI_DEVICE, devices);
    if (hwloc_topology_load(topology) != 0 || hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_NUMANODE) < 2) {
      hwloc_topology_destroy(topology);
      return nullptr;
    }
  }
  return topology;
}

hwloc_topology_t machine() {
  static hwloc_topology* const topology = load_topology();
  return topology;
}

/// Returns the part of the machine that holds the GPU, or null if that is unknown.
const hwloc_obj* surroundings_of(int gpu) {
  if (machine() == nullptr) return nullptr;
  hwloc_obj* const device =
      hwloc_get_pcidev_by_busidstring(machine(), cuda::describe_gpu(gpu).bus_address.c_str());
  return device == nullptr ? nullptr : hwloc_get_non_io_ancestor_obj(machine(), device);
}

}  // namespace

void run_near_gpu(int gpu) {
  const hwloc_obj* const near = surroundings_of(gpu);
  const std::shared_ptr<hwloc_bitmap_s> cores(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  if (near == nullptr || hwloc_get_cpubind(machine(), cores.get(), HWLOC_CPUBIND_THREAD) != 0) return;
  hwloc_bitmap_and(cores.get(), cores.get(), near->cpuset);
  if (hwloc_bitmap_iszero(cores.get()) == 0) hwloc_set_cpubind(machine(), cores.get(), HWLOC_CPUBIND_THREAD);
}

// Without HWLOC_MEMBIND_STRICT, the node is only preferred.
void allocate_near_gpu(std::span<std::byte> pages, int gpu) {
  if (const hwloc_obj* const near = surroundings_of(gpu)) {
    hwloc_set_area_membind(machine(), pages.data(), pages.size(), near->nodeset, HWLOC_MEMBIND_BIND,
                           HWLOC_MEMBIND_BYNODESET);
  }
}

}  // namespace outcore
