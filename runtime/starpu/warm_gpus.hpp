#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "kernels/cuda/gpu.hpp"

namespace outcore {

/// What one run's start leaves for the next.
struct WarmGpus {
  struct Gpu {
    std::unique_ptr<cuda::GpuDevice> device;
    std::set<std::string> loaded;  ///< the kinds and shapes of task whose code it has
  };
  std::map<int, Gpu> devices;  ///< by CUDA's number
};

}  // namespace outcore
