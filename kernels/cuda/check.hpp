#pragma once

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cusolverDn.h>

#include <string_view>

#include "kernels/cuda/gpu.hpp"
#include "support/fail.hpp"

// Turns a vendor's status into an Error.

namespace outcore::cuda {

/// Loads NVIDIA's libraries unless that is done, and throws if it cannot.
void load_libraries();
bool has_libraries();

/// Writes a version of the CUDA runtime or the driver, which they give as 1000 × major + 10 × minor.
inline std::string cuda_version_text(int number) {
  return fmt::format("{}.{}", number / 1000, number % 1000 / 10);
}

[[noreturn]] inline void call_failed(std::string_view call, std::string_view status, bool out_of_memory,
                                     const std::optional<std::string>& mixture = std::nullopt) {
  if (out_of_memory) {
    fail(ErrorKind::resources,
         "{} ran out of GPU memory. Another process may hold it: lower " OPTION(
             "gpu_memory") ", or pass " OPTION("gpus=") "0",
         call);
  }
  fail(ErrorKind::internal, "{} failed: {}. {}", call, status,
       mixture ? "The likely cause is a " + *mixture : "`outcore doctor` checks the CUDA install");
}

/// The runtime's calls never reach cuBLAS, so a mixed install cannot be the cause of their failures.
inline void check(cudaError_t status, std::string_view call) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Otherwise the next, innocent call would report it again.
  call_failed(call, cudaGetErrorString(status), status == cudaErrorMemoryAllocation);
}

inline void check(cublasStatus_t status, std::string_view call) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  call_failed(call, cublasGetStatusString(status), status == CUBLAS_STATUS_ALLOC_FAILED,
              find_mixed_install(loaded_libraries()));
}

inline void check(cusolverStatus_t status, std::string_view call) {
  if (status == CUSOLVER_STATUS_SUCCESS) return;
  call_failed(call, fmt::format("status {}", static_cast<int>(status)),
              status == CUSOLVER_STATUS_ALLOC_FAILED, find_mixed_install(loaded_libraries()));
}

}  // namespace outcore::cuda
