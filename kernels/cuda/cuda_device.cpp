#include <type_traits>
#include <vector>

#include "kernels/cuda/check.hpp"
#include "kernels/cuda/gpu.hpp"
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

template <class Handle, class Status>
auto make_handle(Status (*create)(Handle*), Status (*destroy)(Handle), std::string_view call) {
  Handle handle = nullptr;
  check(create(&handle), call);
  return std::shared_ptr<std::remove_pointer_t<Handle>>(handle, destroy);
}

constexpr cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER;

class CudaDevice final : public GpuDevice {
 public:
  void use(Stream stream, std::span<std::byte> workspace) override {
    stream_ = static_cast<cudaStream_t>(stream);
    workspace_ = workspace;
    check(cublasSetStream(blas_.get(), stream_), "cublasSetStream");
    check(cublasSetWorkspace(blas_.get(), workspace.data(), workspace.size()), "cublasSetWorkspace");
  }

  [[nodiscard]] Leaves leaves() const override { return {.trsm = 256, .herk = 1024}; }

  void gemm(Op op_a, Op op_b, Scalar alpha, TileView a, TileView b, Scalar beta, TileView c) override {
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

  void trsm(Side side, Op op, TileView l, TileView b) override {
    dispatch(b.dtype, [&]<class T>(T) {
      const auto one = coefficient<T>(1);
      check(for_type<T>(cublasStrsm, cublasDtrsm, cublasCtrsm, cublasZtrsm)(
                blas_.get(), to_cublas(side), lower, to_cublas<T>(op), CUBLAS_DIAG_NON_UNIT, narrow(b.rows),
                narrow(b.cols), &one, l.as<Cu<T>>(), narrow(l.ld), b.as<Cu<T>>(), narrow(b.ld)),
            "cuBLAS trsm");
    });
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
    if (a.empty()) {
      check(cudaMemsetAsync(status, 0, sizeof *status, stream_), "cudaMemsetAsync");
      return;
    }
    const cudaDataType type = dispatch(
        a.dtype, []<class T>(T) { return for_type<T>(CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F); });
    check(cusolverDnSetStream(solver_.get(), stream_), "cusolverDnSetStream");
    std::size_t gpu_bytes = 0;
    std::size_t host_bytes = 0;
    check(cusolverDnXpotrf_bufferSize(solver_.get(), parameters_.get(), lower, a.rows, type, a.data, a.ld,
                                      type, &gpu_bytes, &host_bytes),
          "cuSOLVER potrf's workspace query");
    if (gpu_bytes > workspace_.size()) {
      // Version 12.0 asks for about one column, so the plan's least is ample.
      fail(ErrorKind::internal,
           "cuSOLVER asks for {} bytes of workspace on a tile of {} rows, and the plan set {} aside",
           gpu_bytes, a.rows, workspace_.size());
    }
    if (host_bytes > host_workspace_.size()) {
      check(cudaDeviceSynchronize(), "cudaDeviceSynchronize");  // an earlier call may still use the old one
      host_workspace_.resize(host_bytes);
    }
    check(cusolverDnXpotrf(solver_.get(), parameters_.get(), lower, a.rows, type, a.data, a.ld, type,
                           workspace_.data(), gpu_bytes, host_workspace_.data(), host_bytes, status),
          "cuSOLVER potrf");
  }

 private:
  cudaStream_t stream_ = nullptr;
  std::span<std::byte> workspace_;  // both libraries use it, in turn, since they share the stream
  std::vector<std::byte> host_workspace_;
  std::shared_ptr<cublasContext> blas_ = make_handle(cublasCreate, cublasDestroy, "cublasCreate");
  std::shared_ptr<cusolverDnContext> solver_ =
      make_handle(cusolverDnCreate, cusolverDnDestroy, "cusolverDnCreate");
  std::shared_ptr<cusolverDnParams> parameters_ =
      make_handle(cusolverDnCreateParams, cusolverDnDestroyParams, "cusolverDnCreateParams");
};

}  // namespace

std::unique_ptr<GpuDevice> make_device(int gpu) {
  check(cudaSetDevice(gpu), "cudaSetDevice");
  return std::make_unique<CudaDevice>();
}

}  // namespace outcore::cuda
