#pragma once

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cusolverDn.h>

#include <string_view>

#include "kernels/cuda/gpu.hpp"
#include "support/fail.hpp"

// Turns a vendor's status into an Error.

namespace outcore::cuda {

[[noreturn]] inline void call_failed(std::string_view call, std::string_view status, bool out_of_memory) {
  if (out_of_memory) {
    fail(ErrorKind::resources,
         "{} ran out of GPU memory. Another process may hold it: lower --gpu-memory, or pass --gpus 0", call);
  }
  const std::optional<std::string> mixture = find_mixed_install(loaded_libraries());
  fail(ErrorKind::internal, "{} failed: {}. {}", call, status,
       mixture ? "The likely cause is a " + *mixture : "`outcore doctor` checks the CUDA install");
}

inline void check(cudaError_t status, std::string_view call) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or the next, innocent call would report it again
  call_failed(call, cudaGetErrorString(status), status == cudaErrorMemoryAllocation);
}

inline void check(cublasStatus_t status, std::string_view call) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  call_failed(call, cublasGetStatusString(status), status == CUBLAS_STATUS_ALLOC_FAILED);
}

inline void check(cusolverStatus_t status, std::string_view call) {
  if (status == CUSOLVER_STATUS_SUCCESS) return;
  call_failed(call, fmt::format("status {}", static_cast<int>(status)),
              status == CUSOLVER_STATUS_ALLOC_FAILED);
}

}  // namespace outcore::cuda
