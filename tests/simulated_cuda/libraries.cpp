// The f64 cuBLAS and cuSOLVER calls that Outcore makes, done by OpenBLAS on a simulated stream.
//   SIMULATED_GEMM_FAULT  "fail": gemm returns an error; "skip": it claims success and does nothing
//   SIMULATED_WORKSPACE   potrf asks for this many bytes, and overwrites them all

#include <cublas_v2.h>
#include <cusolverDn.h>

#include <cstdlib>
#include <cstring>
#include <string>
#include <string_view>

#include "kernels/host/host_device.hpp"
#include "kernels/profile.hpp"
#include "tests/simulated_cuda/ownership.hpp"
#include "tests/simulated_cuda/stream.hpp"

namespace {

using namespace outcore;

/// One thread drives each GPU, and it names a stream before every call.
thread_local void* current_stream = nullptr;

cublasStatus_t enqueue(std::initializer_list<const void*> operands,
                       const std::function<void(Device&)>& call) {
  for (const void* const operand : operands) simulated::require_usable(current_stream, operand);
  simulated::Stream::enqueue(current_stream, [call] { call(host::device()); });
  return CUBLAS_STATUS_SUCCESS;
}

Op from_cublas(cublasOperation_t op) { return op == CUBLAS_OP_N ? Op::none : Op::transpose; }

Side from_cublas(cublasSideMode_t side) { return side == CUBLAS_SIDE_LEFT ? Side::left : Side::right; }

TileView view(const void* data, Shape shape, Index ld) {
  return {static_cast<std::byte*>(const_cast<void*>(data)), DType::f64, shape.rows, shape.cols, ld};
}

TileView triangle(const double* data, cublasSideMode_t side, Shape other, Index ld) {
  const Index order = side == CUBLAS_SIDE_LEFT ? other.rows : other.cols;
  return view(data, {order, order}, ld);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

cublasStatus_t cublasCreate(cublasHandle_t* /*handle*/) { return CUBLAS_STATUS_SUCCESS; }
cublasStatus_t cublasDestroy(cublasHandle_t /*handle*/) { return CUBLAS_STATUS_SUCCESS; }

cublasStatus_t cublasSetStream(cublasHandle_t /*handle*/, cudaStream_t stream) {
  current_stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t /*handle*/, void* workspace, std::size_t /*bytes*/) {
  simulated::require_usable(current_stream, workspace);
  return reinterpret_cast<std::uintptr_t>(workspace) % 256 == 0 ? CUBLAS_STATUS_SUCCESS
                                                                : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasDgemm(cublasHandle_t /*handle*/, cublasOperation_t op_a, cublasOperation_t op_b, int m,
                           int n, int k, const double* alpha, const double* a, int lda, const double* b,
                           int ldb, const double* beta, double* c, int ldc) {
  if (const char* const fault = std::getenv("SIMULATED_GEMM_FAULT");
      fault != nullptr && current_stream != nullptr) {
    return std::string_view(fault) == "fail" ? CUBLAS_STATUS_EXECUTION_FAILED : CUBLAS_STATUS_SUCCESS;
  }
  return enqueue({a, b, c}, [=, scale = *alpha, keep = *beta](Device& device) {
    device.gemm(from_cublas(op_a), from_cublas(op_b), scale, view(a, apply(from_cublas(op_a), {m, k}), lda),
                view(b, apply(from_cublas(op_b), {k, n}), ldb), keep, view(c, {m, n}, ldc));
  });
}

cublasStatus_t cublasDgemmStridedBatched(cublasHandle_t handle, cublasOperation_t op_a,
                                         cublasOperation_t op_b, int m, int n, int k, const double* alpha,
                                         const double* a, int lda, long long stride_a, const double* b,
                                         int ldb, long long stride_b, const double* beta, double* c, int ldc,
                                         long long stride_c, int count) {
  cublasStatus_t status = CUBLAS_STATUS_SUCCESS;
  for (int i = 0; i < count && status == CUBLAS_STATUS_SUCCESS; ++i) {
    status = cublasDgemm(handle, op_a, op_b, m, n, k, alpha, a + i * stride_a, lda, b + i * stride_b, ldb,
                         beta, c + i * stride_c, ldc);
  }
  return status;
}

cublasStatus_t cublasDsyrk(cublasHandle_t /*handle*/, cublasFillMode_t /*lower*/, cublasOperation_t op, int n,
                           int k, const double* alpha, const double* a, int lda, const double* beta,
                           double* c, int ldc) {
  return enqueue({a, c}, [=, scale = *alpha, keep = *beta](Device& device) {
    device.herk(from_cublas(op), scale, view(a, apply(from_cublas(op), {n, k}), lda), keep,
                view(c, {n, n}, ldc));
  });
}

cublasStatus_t cublasDtrmm(cublasHandle_t /*handle*/, cublasSideMode_t side, cublasFillMode_t /*lower*/,
                           cublasOperation_t op, cublasDiagType_t /*non_unit*/, int m, int n,
                           const double* alpha, const double* l, int ldl, const double* b, int ldb, double* c,
                           int ldc) {
  return enqueue({l, b, c}, [=, scale = *alpha](Device& device) {
    device.trmm(from_cublas(side), from_cublas(op), scale, triangle(l, side, {m, n}, ldl),
                view(b, {m, n}, ldb), view(c, {m, n}, ldc));
  });
}

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t* /*handle*/) { return CUSOLVER_STATUS_SUCCESS; }
cusolverStatus_t cusolverDnDestroy(cusolverDnHandle_t /*handle*/) { return CUSOLVER_STATUS_SUCCESS; }
cusolverStatus_t cusolverDnCreateParams(cusolverDnParams_t* /*parameters*/) {
  return CUSOLVER_STATUS_SUCCESS;
}
cusolverStatus_t cusolverDnDestroyParams(cusolverDnParams_t /*parameters*/) {
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t /*handle*/, cudaStream_t stream) {
  current_stream = stream;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnXpotrf_bufferSize(cusolverDnHandle_t /*handle*/, cusolverDnParams_t /*parameters*/,
                                             cublasFillMode_t /*lower*/, int64_t /*n*/, cudaDataType type,
                                             const void* /*a*/, int64_t /*lda*/, cudaDataType /*compute*/,
                                             std::size_t* gpu_bytes, std::size_t* host_bytes) {
  const char* const wanted = std::getenv("SIMULATED_WORKSPACE");
  *gpu_bytes = wanted == nullptr ? 0 : std::stoul(wanted);
  *host_bytes = 0;
  return type == CUDA_R_64F ? CUSOLVER_STATUS_SUCCESS : CUSOLVER_STATUS_NOT_SUPPORTED;
}

cusolverStatus_t cusolverDnXpotrf(cusolverDnHandle_t /*handle*/, cusolverDnParams_t /*parameters*/,
                                  cublasFillMode_t /*lower*/, int64_t n, cudaDataType /*type*/, void* a,
                                  int64_t lda, cudaDataType /*compute*/, void* gpu_workspace,
                                  std::size_t gpu_bytes, void* /*host_workspace*/, std::size_t /*host_bytes*/,
                                  int* status) {
  enqueue({a, gpu_workspace, status}, [=](Device& device) {
    std::memset(gpu_workspace, -1, gpu_bytes);
    device.potrf(view(a, {n, n}, lda), status);
  });
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnXgetrf_bufferSize(cusolverDnHandle_t /*handle*/, cusolverDnParams_t /*parameters*/,
                                             int64_t /*m*/, int64_t /*n*/, cudaDataType type,
                                             const void* /*a*/, int64_t /*lda*/, cudaDataType /*compute*/,
                                             std::size_t* gpu_bytes, std::size_t* host_bytes) {
  *gpu_bytes = *host_bytes = 0;
  return type == CUDA_R_64F ? CUSOLVER_STATUS_SUCCESS : CUSOLVER_STATUS_NOT_SUPPORTED;
}

cusolverStatus_t cusolverDnXgetrf(cusolverDnHandle_t /*handle*/, cusolverDnParams_t /*parameters*/, int64_t m,
                                  int64_t n, cudaDataType /*type*/, void* a, int64_t lda, int64_t* pivots,
                                  cudaDataType /*compute*/, void* gpu_workspace, std::size_t /*gpu_bytes*/,
                                  void* /*host_workspace*/, std::size_t /*host_bytes*/, int* status) {
  enqueue({a, pivots, gpu_workspace, status}, [=](Device& device) {
    device.getrf(view(a, {m, n}, lda), pivots, {});
    *status = 0;
  });
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnXsyevd_bufferSize(cusolverDnHandle_t /*handle*/, cusolverDnParams_t /*parameters*/,
                                             cusolverEigMode_t job, cublasFillMode_t /*lower*/, int64_t n,
                                             cudaDataType type, const void* /*a*/, int64_t /*lda*/,
                                             cudaDataType /*value_type*/, const void* /*values*/,
                                             cudaDataType /*compute*/, std::size_t* gpu_bytes,
                                             std::size_t* host_bytes) {
  *gpu_bytes = core_profile().eigh_workspace(n, job == CUSOLVER_EIG_MODE_VECTOR) * sizeof(double);
  *host_bytes = 0;
  return type == CUDA_R_64F ? CUSOLVER_STATUS_SUCCESS : CUSOLVER_STATUS_NOT_SUPPORTED;
}

cusolverStatus_t cusolverDnXsyevd(cusolverDnHandle_t /*handle*/, cusolverDnParams_t /*parameters*/,
                                  cusolverEigMode_t job, cublasFillMode_t /*lower*/, int64_t n,
                                  cudaDataType /*type*/, void* a, int64_t lda, cudaDataType /*value_type*/,
                                  void* values, cudaDataType /*compute*/, void* gpu_workspace,
                                  std::size_t gpu_bytes, void* /*host_workspace*/, std::size_t /*host_bytes*/,
                                  int* status) {
  const auto entries = static_cast<Index>(gpu_bytes / sizeof(double));
  enqueue({a, values, gpu_workspace, status}, [=](Device& device) {
    device.eigh(view(a, {n, n}, lda), job == CUSOLVER_EIG_MODE_VECTOR, view(values, {n, 1}, n),
                view(gpu_workspace, {entries, 1}, entries), status);
  });
  return CUSOLVER_STATUS_SUCCESS;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
