#pragma once

#include <optional>
#include <string>

// How the OpenBLAS that this process has loaded was built, and how it uses threads.

namespace outcore::host {

/// Sets how many threads OpenBLAS uses for each of this thread's calls, and restores the former number.
class BlasThreads {
 public:
  explicit BlasThreads(int count);
  BlasThreads(const BlasThreads&) = delete;
  BlasThreads& operator=(const BlasThreads&) = delete;
  ~BlasThreads();

 private:
  int previous_;
  int previous_openmp_;
};

/// Keeps the calling worker's BLAS calls on its own thread, under a BlasThreads of 1. An OpenMP build needs
/// this, because it takes its limit from each thread that calls it.
void confine_blas_to_this_thread();

/// The most threads that may be inside OpenBLAS at once.
struct BlasCallerLimit {
  int threads = 1;
  std::string cause;
  std::string cure;
};

const std::optional<BlasCallerLimit>& blas_caller_limit();

struct BlasInfo {
  std::string build;
  std::string kernels;            ///< OpenBLAS takes the processor for this model.
  bool misses_processor = false;  ///< It runs SSE3 kernels on a processor with AVX2.
};

BlasInfo describe_blas();

}  // namespace outcore::host
