// The texts of errors, and the calls that only tell a version or register code.

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cusolverDn.h>

// NOLINTBEGIN(*-reserved-identifier, *-identifier-naming, *-inconsistent-declaration-parameter-name)

const char* cudaGetErrorString(cudaError_t status) {
  switch (status) {
    case cudaErrorNoDevice: return "no CUDA-capable device is detected";
    case cudaErrorMemoryAllocation: return "out of memory";
    case cudaErrorIllegalAddress: return "an illegal memory access was encountered";
    case cudaErrorECCUncorrectable: return "uncorrectable ECC error encountered";
    case cudaErrorNotSupported: return "operation not supported";
    default: return "a simulated error";
  }
}

const char* cublasGetStatusString(cublasStatus_t status) {
  return status == CUBLAS_STATUS_EXECUTION_FAILED ? "the function failed to launch on the GPU"
                                                  : "a simulated error";
}

cusolverStatus_t cusolverGetProperty(libraryPropertyType part, int* value) {
  *value = part == MAJOR_VERSION ? CUSOLVER_VER_MAJOR : 0;
  return CUSOLVER_STATUS_SUCCESS;
}

extern "C" void** __cudaRegisterFatBinary(void* /*code*/) { return nullptr; }
extern "C" void __cudaRegisterFatBinaryEnd(void** /*module*/) {}

// NOLINTEND(*-reserved-identifier, *-identifier-naming, *-inconsistent-declaration-parameter-name)
