#pragma once

#include <string>

#include "kernels/device.hpp"

namespace outcore::host {

/// OpenBLAS on the calling thread. It has no state, so all threads share it.
Device& device();

/// Sets OpenBLAS's process-wide thread count, and restores it.
class BlasThreads {
 public:
  explicit BlasThreads(int count);
  BlasThreads(const BlasThreads&) = delete;
  BlasThreads& operator=(const BlasThreads&) = delete;
  ~BlasThreads();

 private:
  int previous_;
};

struct BlasInfo {
  std::string build;
  std::string kernels;            ///< the processor that OpenBLAS takes this one for
  bool misses_processor = false;  ///< it runs SSE3 kernels on a processor with AVX2
};

BlasInfo describe_blas();

}  // namespace outcore::host
