#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "kernels/cuda/gpu.hpp"
#include "starpu/host_arena.hpp"

namespace outcore {

/// What one run's start leaves for the next.
struct WarmStart {
  struct Gpu {
    std::unique_ptr<cuda::GpuDevice> device;
    std::set<std::string> loaded;  ///< the kinds and shapes of task whose code it has
  };
  std::map<int, Gpu> devices;  ///< by CUDA's number
  /// Of a small run, which would otherwise spend a third of its time on page faults and unpinned copies.
  std::shared_ptr<HostArena> arena;
};

}  // namespace outcore
