#include "kernels/cuda/integer_products.hpp"

#include <cublasLt.h>

#include <algorithm>

#include "kernels/cuda/check.hpp"
#include "support/sizes.hpp"

namespace outcore::cuda {
namespace {

template <class Handle>
using Owner = std::shared_ptr<std::remove_pointer_t<Handle>>;

Owner<cublasLtMatrixLayout_t> describe_batch(cudaDataType type, Shape shape, Index count,
                                             std::int64_t stride) {
  cublasLtMatrixLayout_t layout = nullptr;
  check(cublasLtMatrixLayoutCreate(&layout, type, shape.rows, shape.cols, shape.rows),
        "cublasLtMatrixLayoutCreate");
  Owner<cublasLtMatrixLayout_t> owner(layout, cublasLtMatrixLayoutDestroy);
  const auto set = [&](cublasLtMatrixLayoutAttribute_t key, auto value) {
    check(cublasLtMatrixLayoutSetAttribute(layout, key, &value, sizeof value),
          "cublasLtMatrixLayoutSetAttribute");
  };
  set(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, to_int32(count));
  set(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, stride);
  return owner;
}

Owner<cublasLtMatmulDesc_t> describe_product() {
  cublasLtMatmulDesc_t product = nullptr;
  check(cublasLtMatmulDescCreate(&product, CUBLAS_COMPUTE_32I, CUDA_R_32I), "cublasLtMatmulDescCreate");
  Owner<cublasLtMatmulDesc_t> owner(product, cublasLtMatmulDescDestroy);
  const cublasOperation_t op = CUBLAS_OP_T;
  check(cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_TRANSA, &op, sizeof op),
        "cublasLtMatmulDescSetAttribute");
  return owner;
}

Owner<cublasLtMatmulPreference_t> describe_limits(std::uint64_t workspace) {
  cublasLtMatmulPreference_t limits = nullptr;
  check(cublasLtMatmulPreferenceCreate(&limits), "cublasLtMatmulPreferenceCreate");
  Owner<cublasLtMatmulPreference_t> owner(limits, cublasLtMatmulPreferenceDestroy);
  // The matrices start at multiples of 256 bytes, as cuBLASLt assumes by default.
  check(cublasLtMatmulPreferenceSetAttribute(limits, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &workspace,
                                             sizeof workspace),
        "cublasLtMatmulPreferenceSetAttribute");
  return owner;
}

std::uint32_t setting_of(const cublasLtMatmulHeuristicResult_t& offer,
                         cublasLtMatmulAlgoConfigAttributes_t key) {
  std::uint32_t value = 0;
  check(cublasLtMatmulAlgoConfigGetAttribute(&offer.algo, key, &value, sizeof value, nullptr),
        "cublasLtMatmulAlgoConfigGetAttribute");
  return value;
}

/// cuBLASLt's first offer for a batch has small tiles, and is a quarter slower on an H200 than the large
/// tiles of the same family of kernels. The sums are exact, so the choice never changes a result.
cublasLtMatmulAlgo_t fastest_of(std::span<const cublasLtMatmulHeuristicResult_t> offers) {
  const std::uint32_t family = setting_of(offers.front(), CUBLASLT_ALGO_CONFIG_ID);
  for (const std::uint32_t tile :
       {CUBLASLT_MATMUL_TILE_128x256, CUBLASLT_MATMUL_TILE_256x128, CUBLASLT_MATMUL_TILE_128x128}) {
    for (const auto& offer : offers) {
      if (setting_of(offer, CUBLASLT_ALGO_CONFIG_ID) == family &&
          setting_of(offer, CUBLASLT_ALGO_CONFIG_TILE_ID) == tile)
        return offer.algo;
    }
  }
  return offers.front().algo;
}

}  // namespace

struct IntegerMultiplier::Choice {
  explicit Choice(const IntegerProducts& job)
      : a(describe_batch(CUDA_R_8I, {job.depth, job.shape.rows}, job.count, job.a_stride)),
        b(describe_batch(CUDA_R_8I, {job.depth, job.shape.cols}, job.count, job.b_stride)),
        c(describe_batch(CUDA_R_32I, job.shape, job.count, job.shape.rows * job.shape.cols)) {}

  [[nodiscard]] cublasLtMatmulAlgo_t search(cublasLtHandle_t handle, std::size_t workspace) const {
    std::array<cublasLtMatmulHeuristicResult_t, 6> offers{};
    int count = 0;
    check(cublasLtMatmulAlgoGetHeuristic(handle, product.get(), a.get(), b.get(), c.get(), c.get(),
                                         describe_limits(workspace).get(), offers.size(), offers.data(),
                                         &count),
          "cuBLASLt's search for an INT8 kernel");
    if (count == 0)
      fail(ErrorKind::resources, "cuBLASLt has no INT8 product for this GPU: pass " OPTION("math=") "strict");
    return fastest_of(std::span(offers).first(count));
  }

  /// For some shapes cuBLASLt leaves out its fastest kernel, so the kernel for a typical shape serves
  /// wherever it can.
  void choose_kernel(cublasLtHandle_t handle, std::size_t workspace) {
    constexpr Index side = 2048;
    constexpr Index depth = 8192;
    kernel = Choice({.shape = {side, side},
                     .depth = depth,
                     .count = 15,
                     .a_stride = side * depth,
                     .b_stride = side * depth})
                 .search(handle, workspace);
    cublasLtMatmulHeuristicResult_t needs{};
    const cublasStatus_t status =
        cublasLtMatmulAlgoCheck(handle, product.get(), a.get(), b.get(), c.get(), c.get(), &kernel, &needs);
    if (status != CUBLAS_STATUS_SUCCESS || needs.workspaceSize > workspace)
      kernel = search(handle, workspace);
  }

  Owner<cublasLtMatmulDesc_t> product = describe_product();
  Owner<cublasLtMatrixLayout_t> a;
  Owner<cublasLtMatrixLayout_t> b;
  Owner<cublasLtMatrixLayout_t> c;
  cublasLtMatmulAlgo_t kernel{};
};

void IntegerMultiplier::multiply(const IntegerProducts& job, Stream stream, std::span<std::byte> workspace) {
  constexpr std::size_t most_remembered = 1024;
  if (!handle_) {
    cublasLtHandle_t created = nullptr;
    check(cublasLtCreate(&created), "cublasLtCreate");
    handle_ = Owner<cublasLtHandle_t>(created, cublasLtDestroy);
  }
  auto* const handle = static_cast<cublasLtHandle_t>(handle_.get());
  if (choices_.size() > most_remembered) choices_.clear();
  auto& choice = choices_[{job.shape.rows, job.shape.cols, job.depth, job.count, job.a_stride, job.b_stride,
                           std::ssize(workspace)}];
  if (!choice) {
    const auto made = std::make_shared<Choice>(job);
    made->choose_kernel(handle, workspace.size());
    choice = made;
  }
  const std::int32_t one = 1;
  const std::int32_t zero = 0;
  check(cublasLtMatmul(handle, choice->product.get(), &one, job.a, choice->a.get(), job.b, choice->b.get(),
                       &zero, job.c, choice->c.get(), job.c, choice->c.get(), &choice->kernel,
                       workspace.data(), workspace.size(), static_cast<cudaStream_t>(stream)),
        "cuBLASLt's INT8 product");
}

}  // namespace outcore::cuda
