#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "execute/host_arena.hpp"
#include "kernels/cuda/gpu.hpp"

namespace outcore {

/// One run leaves these for the next, which then starts sooner.
struct WarmStart {
  struct Gpu {
    std::unique_ptr<cuda::GpuDevice> device;
    std::set<std::string> loaded;  ///< It has loaded the code for these kinds and shapes of task.
    // A run that does without StarPU uses these.
    std::vector<std::shared_ptr<void>> streams;
    std::vector<cuda::Event> events;
  };
  std::map<int, Gpu> devices;  ///< The key is CUDA's number for the GPU.
  /// A small run keeps its arena, or it would spend a third of its time on page faults and unpinned copies.
  std::shared_ptr<HostArena> arena;
};

}  // namespace outcore
