#include <type_traits>
#include <vector>

#include "kernels/arithmetic.hpp"
#include "kernels/cuda/check.hpp"
#include "kernels/cuda/gpu.hpp"
#include "kernels/cuda/own_kernels.hpp"
#include "kernels/scalar.hpp"
#include "support/sizes.hpp"

namespace outcore::cuda {
namespace {

/// CUDA's name for T.
template <class T>
using Cu = decltype(for_type<T>(float{}, double{}, cuComplex{}, cuDoubleComplex{}));

template <class T>
Cu<T> coefficient(Scalar value) {
  const T rounded = scalar_cast<T>(value);
  if constexpr (is_complex_v<T>) {
    return {rounded.real(), rounded.imag()};
  } else {
    return rounded;
  }
}

template <class T>
cublasOperation_t to_cublas(Op op) {
  if (op == Op::none) return CUBLAS_OP_N;
  return op == Op::adjoint && is_complex_v<T> ? CUBLAS_OP_C : CUBLAS_OP_T;
}

cublasSideMode_t to_cublas(Side side) { return side == Side::left ? CUBLAS_SIDE_LEFT : CUBLAS_SIDE_RIGHT; }

cudaDataType to_cuda(DType dtype) {
  return dispatch(dtype,
                  []<class T>(T) { return for_type<T>(CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F); });
}

template <class Handle, class Status>
auto make_handle(Status (*create)(Handle*), Status (*destroy)(Handle), std::string_view call) {
  Handle handle = nullptr;
  check(create(&handle), call);
  return std::shared_ptr<std::remove_pointer_t<Handle>>(handle, destroy);
}

constexpr cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER;

class CudaDevice final : public GpuDevice {
 public:
  void use(Stream stream, std::span<std::byte> workspace, bool tf32) override {
    stream_ = static_cast<cudaStream_t>(stream);
    workspace_ = workspace;
    check(cublasSetStream(blas_.get(), stream_), "cublasSetStream");
    check(cublasSetWorkspace(blas_.get(), workspace.data(), workspace.size()), "cublasSetWorkspace");
    if (std::exchange(tf32_, tf32) == tf32) return;
    check(cublasSetMathMode(blas_.get(), tf32 ? CUBLAS_TF32_TENSOR_OP_MATH : CUBLAS_DEFAULT_MATH),
          "cublasSetMathMode");
  }

  [[nodiscard]] Leaves leaves() const override {
    return {.trsm = own::largest_trsm, .herk = tf32_ ? 0 : 2048};
  }

  void gemm(Op op_a, Op op_b, Scalar alpha, TileView a, TileView b, Scalar beta, TileView c) override {
    if (is_half(a.dtype)) return gemm_of_halves(op_a, op_b, alpha, a, b, beta, c);
    dispatch(c.dtype, [&]<class T>(T) {
      const auto scale = coefficient<T>(alpha);
      const auto keep = coefficient<T>(beta);
      check(for_type<T>(cublasSgemm, cublasDgemm, cublasCgemm, cublasZgemm)(
                blas_.get(), to_cublas<T>(op_a), to_cublas<T>(op_b), narrow(c.rows), narrow(c.cols),
                narrow(op_a == Op::none ? a.cols : a.rows), &scale, a.as<Cu<T>>(), narrow(a.ld),
                b.as<Cu<T>>(), narrow(b.ld), &keep, c.as<Cu<T>>(), narrow(c.ld)),
            "cuBLAS gemm");
    });
  }

  void herk(Op op, double alpha, TileView a, double beta, TileView c) override {
    dispatch(c.dtype, [&]<class T>(T) {
      const auto scale = static_cast<RealOf<T>>(alpha);
      const auto keep = static_cast<RealOf<T>>(beta);
      check(
          for_type<T>(cublasSsyrk, cublasDsyrk, cublasCherk, cublasZherk)(
              blas_.get(), lower, to_cublas<T>(op), narrow(c.rows), narrow(op == Op::none ? a.cols : a.rows),
              &scale, a.as<Cu<T>>(), narrow(a.ld), &keep, c.as<Cu<T>>(), narrow(c.ld)),
          "cuBLAS herk");
    });
  }

  void trsm(Side side, Op op, TileView l, TileView b, Part part) override {
    if (l.rows > own::largest_trsm && !b.empty()) return Trsm{side, op, part}(*this, l, b);
    own::trsm(queue(), side, op, l, b, part);
  }

  void trmm(Side side, Op op, Scalar alpha, TileView l, TileView b, TileView c) override {
    dispatch(c.dtype, [&]<class T>(T) {
      const auto scale = coefficient<T>(alpha);
      check(for_type<T>(cublasStrmm, cublasDtrmm, cublasCtrmm, cublasZtrmm)(
                blas_.get(), to_cublas(side), lower, to_cublas<T>(op), CUBLAS_DIAG_NON_UNIT, narrow(c.rows),
                narrow(c.cols), &scale, l.as<Cu<T>>(), narrow(l.ld), b.as<Cu<T>>(), narrow(b.ld),
                c.as<Cu<T>>(), narrow(c.ld)),
            "cuBLAS trmm");
    });
  }

  void potrf(TileView a, std::int32_t* status) override {
    if (a.empty()) return report_success(status);
    const cudaDataType type = to_cuda(a.dtype);
    check(cusolverDnSetStream(solver_.get(), stream_), "cusolverDnSetStream");
    std::size_t gpu_bytes = 0;
    std::size_t host_bytes = 0;
    check(cusolverDnXpotrf_bufferSize(solver_.get(), parameters_.get(), lower, a.rows, type, a.data, a.ld,
                                      type, &gpu_bytes, &host_bytes),
          "cuSOLVER potrf's workspace query");
    // Version 12.0 asks for about one column, so the plan's least is ample.
    provide_workspace(a, gpu_bytes, workspace_.size(), host_bytes);
    check(cusolverDnXpotrf(solver_.get(), parameters_.get(), lower, a.rows, type, a.data, a.ld, type,
                           workspace_.data(), gpu_bytes, host_workspace_.data(), host_bytes, status),
          "cuSOLVER potrf");
  }

  void getrf(TileView a, std::int64_t* pivots, TileView work) override {
    if (a.empty()) return;
    std::ignore = narrow(a.ld * a.cols);  // past that, some versions give wrong results
    const cudaDataType type = to_cuda(a.dtype);
    check(cusolverDnSetStream(solver_.get(), stream_), "cusolverDnSetStream");
    std::size_t gpu_bytes = 0;
    std::size_t host_bytes = 0;
    check(cusolverDnXgetrf_bufferSize(solver_.get(), parameters_.get(), a.rows, a.cols, type, a.data, a.ld,
                                      type, &gpu_bytes, &host_bytes),
          "cuSOLVER getrf's workspace query");
    provide_workspace(a, gpu_bytes, work.bytes(), host_bytes);
    check(cusolverDnXgetrf(solver_.get(), parameters_.get(), a.rows, a.cols, type, a.data, a.ld, pivots, type,
                           work.data, gpu_bytes, host_workspace_.data(), host_bytes,
                           reinterpret_cast<int*>(pivots + a.cols)),
          "cuSOLVER getrf");
  }

  void move_rows(const RowMove* moves, Index count, bool undo, TileView a) override {
    own::move_rows(queue(), moves, count, undo, a);
  }

  void fill(double value, TileView a) override { own::fill(queue(), value, a); }

  void copy(TileView from, TileView to) override { own::copy(queue(), from, to); }

  void householder(TileView a, TileView r) override { own::householder(queue(), a, r); }

  void chase(TileView band, Sweeps sweeps, TileView reflectors) override {
    own::chase(queue(), band, sweeps, reflectors);
  }

  void reflect(Index b, TileView v, TileView top, TileView bottom) override {
    own::reflect(queue(), b, v, top, bottom);
  }

  void bisect(TileView tridiagonal, Index first, DType precision, TileView values) override {
    own::bisect(queue(), tridiagonal, first, precision, values);
  }

  void expand(TileView table, Index row, Index col, TileView u) override {
    own::expand(queue(), table, row, col, u);
  }

  void eigh(TileView a, bool with_vectors, TileView values, TileView work, std::int32_t* status) override {
    if (a.empty()) return report_success(status);
    const cudaDataType type = to_cuda(a.dtype);
    const cusolverEigMode_t job = with_vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
    check(cusolverDnSetStream(solver_.get(), stream_), "cusolverDnSetStream");
    std::size_t gpu_bytes = 0;
    std::size_t host_bytes = 0;
    check(
        cusolverDnXsyevd_bufferSize(solver_.get(), parameters_.get(), job, lower, a.rows, type, a.data, a.ld,
                                    to_cuda(values.dtype), values.data, type, &gpu_bytes, &host_bytes),
        "cuSOLVER syevd's workspace query");
    provide_workspace(a, gpu_bytes, work.bytes(), host_bytes);
    check(cusolverDnXsyevd(solver_.get(), parameters_.get(), job, lower, a.rows, type, a.data, a.ld,
                           to_cuda(values.dtype), values.data, type, work.data, gpu_bytes,
                           host_workspace_.data(), host_bytes, status),
          "cuSOLVER syevd");
  }

 private:
  [[nodiscard]] own::Queue queue() const {
    return {stream_, workspace_.data(),
            [](int status) { check(static_cast<cudaError_t>(status), "the launch of a kernel"); }};
  }

  void gemm_of_halves(Op op_a, Op op_b, Scalar alpha, TileView a, TileView b, Scalar beta, TileView c) {
    const cudaDataType type = a.dtype == DType::f16 ? CUDA_R_16F : CUDA_R_16BF;
    const float scale = coefficient<float>(alpha);
    const float keep = coefficient<float>(beta);
    check(cublasGemmEx(blas_.get(), to_cublas<float>(op_a), to_cublas<float>(op_b), narrow(c.rows),
                       narrow(c.cols), narrow(op_a == Op::none ? a.cols : a.rows), &scale, a.data, type,
                       narrow(a.ld), b.data, type, narrow(b.ld), &keep, c.data, CUDA_R_32F, narrow(c.ld),
                       CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT),
          "cuBLAS gemm in half precision");
  }

  void report_success(std::int32_t* status) {
    check(cudaMemsetAsync(status, 0, sizeof *status, stream_), "cudaMemsetAsync");
  }

  void provide_workspace(TileView a, std::size_t gpu_bytes, std::size_t available, std::size_t host_bytes) {
    if (gpu_bytes > available) {
      fail(ErrorKind::internal,
           "cuSOLVER asks for {} bytes of workspace on a tile of {} rows, and the plan set {} aside: try a "
           "smaller --tile",
           gpu_bytes, a.rows, available);
    }
    if (host_bytes > host_workspace_.size()) {
      check(cudaDeviceSynchronize(), "cudaDeviceSynchronize");  // an earlier call may still use the old one
      host_workspace_.resize(host_bytes);
    }
  }

  cudaStream_t stream_ = nullptr;
  bool tf32_ = false;
  std::span<std::byte> workspace_;  // all kernels use it, in turn, since they share the stream
  std::vector<std::byte> host_workspace_;
  std::shared_ptr<cublasContext> blas_ = make_handle(cublasCreate, cublasDestroy, "cublasCreate");
  std::shared_ptr<cusolverDnContext> solver_ =
      make_handle(cusolverDnCreate, cusolverDnDestroy, "cusolverDnCreate");
  std::shared_ptr<cusolverDnParams> parameters_ =
      make_handle(cusolverDnCreateParams, cusolverDnDestroyParams, "cusolverDnCreateParams");
};

}  // namespace

std::unique_ptr<GpuDevice> make_device(int gpu) {
  select(gpu);
  return std::make_unique<CudaDevice>();
}

}  // namespace outcore::cuda
