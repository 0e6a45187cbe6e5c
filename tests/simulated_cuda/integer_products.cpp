// The cuBLASLt calls that an emulated product makes, done by plain loops on a simulated stream.

#include "tests/emulated_gpu/integer_products.hpp"

#include <cublasLt.h>

#include <cstring>

#include "tests/simulated_cuda/stream.hpp"

namespace {

struct Layout {
  outcore::Shape shape;
  std::int32_t count = 1;
  std::int64_t stride = 0;
};

Layout& layout_of(cublasLtMatrixLayout_t handle) { return *reinterpret_cast<Layout*>(handle); }

constexpr cublasStatus_t success = CUBLAS_STATUS_SUCCESS;

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

cublasStatus_t cublasLtCreate(cublasLtHandle_t* /*handle*/) { return success; }
cublasStatus_t cublasLtDestroy(cublasLtHandle_t /*handle*/) { return success; }

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* /*product*/, cublasComputeType_t /*sums*/,
                                        cudaDataType_t /*scale*/) {
  return success;
}
cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t /*product*/) { return success; }
cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t /*product*/,
                                              cublasLtMatmulDescAttributes_t /*key*/, const void* /*value*/,
                                              std::size_t /*bytes*/) {
  return success;
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* /*limits*/) { return success; }
cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t /*limits*/) { return success; }
cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t /*limits*/,
                                                    cublasLtMatmulPreferenceAttributes_t /*key*/,
                                                    const void* /*value*/, std::size_t /*bytes*/) {
  return success;
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* handle, cudaDataType /*type*/,
                                          uint64_t rows, uint64_t cols, int64_t ld) {
  if (ld % 16 != 0 || cols % 4 != 0) return CUBLAS_STATUS_NOT_SUPPORTED;
  *handle = reinterpret_cast<cublasLtMatrixLayout_t>(
      new Layout{{static_cast<outcore::Index>(rows), static_cast<outcore::Index>(cols)}});
  return success;
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t handle) {
  delete &layout_of(handle);
  return success;
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t handle,
                                                cublasLtMatrixLayoutAttribute_t key, const void* value,
                                                std::size_t bytes) {
  Layout& layout = layout_of(handle);
  std::memcpy(key == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT ? static_cast<void*>(&layout.count) : &layout.stride,
              value, bytes);
  return success;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t /*handle*/, cublasLtMatmulDesc_t /*product*/,
                                              cublasLtMatrixLayout_t /*a*/, cublasLtMatrixLayout_t /*b*/,
                                              cublasLtMatrixLayout_t /*c*/, cublasLtMatrixLayout_t /*d*/,
                                              cublasLtMatmulPreference_t /*limits*/, int /*wanted*/,
                                              cublasLtMatmulHeuristicResult_t* /*offers*/, int* count) {
  *count = 1;
  return success;
}

cublasStatus_t cublasLtMatmulAlgoCheck(cublasLtHandle_t /*handle*/, cublasLtMatmulDesc_t /*product*/,
                                       cublasLtMatrixLayout_t /*a*/, cublasLtMatrixLayout_t /*b*/,
                                       cublasLtMatrixLayout_t /*c*/, cublasLtMatrixLayout_t /*d*/,
                                       const cublasLtMatmulAlgo_t* /*kernel*/,
                                       cublasLtMatmulHeuristicResult_t* /*needs*/) {
  return success;
}

cublasStatus_t cublasLtMatmulAlgoConfigGetAttribute(const cublasLtMatmulAlgo_t* /*kernel*/,
                                                    cublasLtMatmulAlgoConfigAttributes_t /*key*/,
                                                    void* /*value*/, std::size_t /*bytes*/,
                                                    std::size_t* /*written*/) {
  return success;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t /*handle*/, cublasLtMatmulDesc_t /*product*/,
                              const void* /*alpha*/, const void* a, cublasLtMatrixLayout_t of_a,
                              const void* b, cublasLtMatrixLayout_t of_b, const void* /*beta*/,
                              const void* /*c*/, cublasLtMatrixLayout_t /*of_c*/, void* d,
                              cublasLtMatrixLayout_t of_d, const cublasLtMatmulAlgo_t* /*kernel*/,
                              void* workspace, std::size_t /*bytes*/, cudaStream_t stream) {
  for (const void* const address : std::initializer_list<const void*>{a, b, d, workspace}) {
    if (reinterpret_cast<std::uintptr_t>(address) % 256 != 0) return CUBLAS_STATUS_NOT_SUPPORTED;
  }
  const outcore::IntegerProducts job{static_cast<const std::int8_t*>(a),
                                     static_cast<const std::int8_t*>(b),
                                     static_cast<std::int32_t*>(d),
                                     layout_of(of_d).shape,
                                     layout_of(of_a).shape.rows,
                                     layout_of(of_d).count,
                                     layout_of(of_a).stride,
                                     layout_of(of_b).stride};
  simulated::Stream::enqueue(stream, [job] { outcore::test::multiply_integers(job); });
  return success;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
