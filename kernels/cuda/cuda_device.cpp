#include <map>
#include <type_traits>
#include <vector>

#include "kernels/arithmetic.hpp"
#include "kernels/cuda/check.hpp"
#include "kernels/cuda/environment.hpp"
#include "kernels/cuda/gpu.hpp"
#include "kernels/cuda/integer_products.hpp"
#include "kernels/cuda/own_kernels.hpp"
#include "kernels/portable/gpu_array.hpp"
#include "kernels/tile/scalar.hpp"
#include "support/sizes.hpp"

namespace outcore::cuda {
namespace {

/// This is CUDA's name for the scalar type T.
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

/// Kernels reach this host memory under the same address.
std::shared_ptr<Findings> map_findings() {
  void* memory = nullptr;
  check(cudaHostAlloc(&memory, sizeof(Findings), cudaHostAllocMapped | cudaHostAllocPortable),
        "cudaHostAlloc");
  return {new (memory) Findings, cudaFreeHost};
}

constexpr cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER;

class CudaDevice final : public GpuDevice, public ResidueArithmetic {
 public:
  explicit CudaDevice(int gpu) : gpu_(gpu) {}

  void use(Stream stream, std::span<std::byte> workspace, bool tf32) override {
    stream_ = static_cast<cudaStream_t>(stream);
    workspace_ = workspace;
    check(cublasSetStream(blas_.get(), stream_), "cublasSetStream");
    lend_to_cublas(workspace);
    tf32_ = tf32;
  }

  [[nodiscard]] Leaves leaves() const override {
    return {.trsm = own::largest_trsm, .herk = tf32_ ? 0 : 2048};
  }

  void gemm(Op op_a, Op op_b, Scalar alpha, TileView a, TileView b, Scalar beta, TileView c) override {
    if (is_half(a.dtype)) return gemm_of_halves(op_a, op_b, alpha, a, b, beta, c);
    set_math_for(c.dtype);
    dispatch(c.dtype, [&]<class T>(T) {
      const auto scale = coefficient<T>(alpha);
      const auto keep = coefficient<T>(beta);
      check(for_type<T>(cublasSgemm, cublasDgemm, cublasCgemm, cublasZgemm)(
                blas_.get(), to_cublas<T>(op_a), to_cublas<T>(op_b), to_int32(c.rows), to_int32(c.cols),
                to_int32(op_a == Op::none ? a.cols : a.rows), &scale, a.as<Cu<T>>(), to_int32(a.ld),
                b.as<Cu<T>>(), to_int32(b.ld), &keep, c.as<Cu<T>>(), to_int32(c.ld)),
            "cuBLAS gemm");
    });
  }

  void gemm_batch(Op op_a, Op op_b, Scalar alpha, Batch a, Batch b, Scalar beta, Batch c) override {
    set_math_for(c.first.dtype);
    dispatch(c.first.dtype, [&]<class T>(T) {
      const auto scale = coefficient<T>(alpha);
      const auto keep = coefficient<T>(beta);
      check(for_type<T>(cublasSgemmStridedBatched, cublasDgemmStridedBatched, cublasCgemmStridedBatched,
                        cublasZgemmStridedBatched)(
                blas_.get(), to_cublas<T>(op_a), to_cublas<T>(op_b), to_int32(c.first.rows),
                to_int32(c.first.cols), to_int32(apply(op_a, a.shape()).cols), &scale, a.first.as<Cu<T>>(),
                to_int32(a.first.ld), a.stride, b.first.as<Cu<T>>(), to_int32(b.first.ld), b.stride, &keep,
                c.first.as<Cu<T>>(), to_int32(c.first.ld), c.stride, to_int32(c.count)),
            "cuBLAS batched gemm");
    });
  }

  // NOLINTBEGIN(misc-no-recursion): the depth is the logarithm of the width
  // A batch of products, one for each block of rows, fills as many partial sums as the workspace holds.
  // Further batches add to the same sums, and a kernel of ours adds those up.
  void inner_products(TileView a, TileView b, TileView c) override {
    const Index block = std::min(c.rows, c.cols) > 128 ? 512 : 256;
    if (a.rows < 2 * block || c.empty()) return gemm(Op::adjoint, Op::none, 1, a, b, 0, c);

    const std::span room = workspace_.first(workspace_.size() / KiB / 4 * 3 * KiB);
    const Index entries = std::ssize(room) / size_of(c.dtype);
    if (c.rows * c.cols > entries && c.cols > 1) {
      const Index half = c.cols / 2;
      inner_products(a, b.columns(0, half), c.columns(0, half));
      return inner_products(a, b.columns(half, c.cols - half), c.columns(half, c.cols - half));
    }

    const Index blocks = a.rows / block;
    const Index sums = even_step(blocks, entries / (c.rows * c.cols));
    const TileView first_sum = TileView::packed(room.data(), c.dtype, {c.rows, c.cols});
    lend_to_cublas(workspace_.subspan(room.size()));
    for (Index done = 0; done < blocks; done += sums) {
      const Index count = std::min(sums, blocks - done);
      gemm_batch(Op::adjoint, Op::none, 1, {a.block(done * block, 0, {block, a.cols}), block, count},
                 {b.block(done * block, 0, {block, b.cols}), block, count}, done == 0 ? 0 : 1,
                 {first_sum, c.rows * c.cols, count});
    }
    if (const Index rest = a.rows % block; rest > 0) {
      gemm(Op::adjoint, Op::none, 1, a.block(a.rows - rest, 0, {rest, a.cols}),
           b.block(b.rows - rest, 0, {rest, b.cols}), 1, first_sum);
    }
    lend_to_cublas(workspace_);
    own::add_up(queue(), TileView::packed(room.data(), c.dtype, {c.rows * c.cols, sums}), c);
  }
  // NOLINTEND(misc-no-recursion)

  void herk(Op op, double alpha, TileView a, double beta, TileView c) override {
    set_math_for(c.dtype);
    dispatch(c.dtype, [&]<class T>(T) {
      const auto scale = static_cast<RealOf<T>>(alpha);
      const auto keep = static_cast<RealOf<T>>(beta);
      check(for_type<T>(cublasSsyrk, cublasDsyrk, cublasCherk, cublasZherk)(
                blas_.get(), lower, to_cublas<T>(op), to_int32(c.rows),
                to_int32(op == Op::none ? a.cols : a.rows), &scale, a.as<Cu<T>>(), to_int32(a.ld), &keep,
                c.as<Cu<T>>(), to_int32(c.ld)),
            "cuBLAS herk");
    });
  }

  void trsm(Side side, Op op, TileView l, TileView b, Part part) override {
    if (l.rows > own::largest_trsm && !b.empty()) return Trsm{side, op, part}(*this, l, b);
    own::trsm(queue(), side, op, l, b, part);
  }

  void trmm(Side side, Op op, Scalar alpha, TileView l, TileView b, TileView c) override {
    set_math_for(c.dtype);
    dispatch(c.dtype, [&]<class T>(T) {
      const auto scale = coefficient<T>(alpha);
      check(for_type<T>(cublasStrmm, cublasDtrmm, cublasCtrmm, cublasZtrmm)(
                blas_.get(), to_cublas(side), lower, to_cublas<T>(op), CUBLAS_DIAG_NON_UNIT, to_int32(c.rows),
                to_int32(c.cols), &scale, l.as<Cu<T>>(), to_int32(l.ld), b.as<Cu<T>>(), to_int32(b.ld),
                c.as<Cu<T>>(), to_int32(c.ld)),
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
    std::byte* const gpu_work = workspace_for(gpu_bytes);
    provide_host_workspace(host_bytes);
    check(cusolverDnXpotrf(solver_.get(), parameters_.get(), lower, a.rows, type, a.data, a.ld, type,
                           gpu_work, gpu_bytes, host_workspace_.data(), host_bytes, status),
          "cuSOLVER potrf");
  }

  void getrf(TileView a, std::int64_t* pivots, TileView work) override {
    if (a.empty()) return;
    std::ignore = to_int32(a.ld * a.cols);  // Past 2³¹ entries, some versions give wrong results.
    const cudaDataType type = to_cuda(a.dtype);
    check(cusolverDnSetStream(solver_.get(), stream_), "cusolverDnSetStream");
    std::size_t gpu_bytes = 0;
    std::size_t host_bytes = 0;
    check(cusolverDnXgetrf_bufferSize(solver_.get(), parameters_.get(), a.rows, a.cols, type, a.data, a.ld,
                                      type, &gpu_bytes, &host_bytes),
          "cuSOLVER getrf's workspace query");
    provide_host_workspace(host_bytes);
    const std::size_t lift_bytes = round_up(a.cols * Bytes{sizeof(float)}, 256);
    const bool fits_plan = gpu_bytes <= static_cast<std::size_t>(work.bytes());
    std::byte* const own_work = workspace_for(lift_bytes + (fits_plan ? 0 : gpu_bytes));
    std::byte* const gpu_work = fits_plan ? work.data : own_work + lift_bytes;
    auto* const lifts = reinterpret_cast<float*>(own_work);
    own::lift_columns(queue(), a, lifts);
    check(cusolverDnXgetrf(solver_.get(), parameters_.get(), a.rows, a.cols, type, a.data, a.ld, pivots, type,
                           gpu_work, gpu_bytes, host_workspace_.data(), host_bytes,
                           reinterpret_cast<int*>(pivots + a.cols)),
          "cuSOLVER getrf");
    own::undo_lift_in_u(queue(), a, lifts);
  }

  void move_rows(const RowMove* moves, Index count, bool undo, TileView a) override {
    own::move_rows(queue(), moves, count, undo, a);
  }

  void measure_columns(TileView a, Index height, TileView largest) override {
    own::measure_columns(queue(), a, height, largest);
  }
  void fill(double value, TileView a) override { own::fill(queue(), value, a); }

  void copy(TileView from, TileView to) override { own::copy(queue(), from, to); }

  void add(TileView from, TileView to) override { own::add(queue(), from, to); }
  void scale(TileView factors, TileView a) override { own::scale(queue(), factors, a); }
  void evaluate(const TileEvaluation& job) override { own::evaluate(queue(), job); }
  void export_tile(const TileExport& job) override { own::export_tile(queue(), job); }
  Findings& findings() override { return *findings_; }

  ResidueArithmetic* residues() override { return this; }
  void copy_to_panel(const PanelCopy& job) override { own::copy_to_panel(queue(), job); }
  void convert(const ResiduePanel& panel, PanelFindings* findings) override {
    own::to_residues(queue(), {panel, findings});
  }
  void multiply(const ResidueProduct& job) override {
    const std::span sums = workspace_.first(workspace_.size() / KiB / 16 * 15 * KiB);
    own::multiply_residues(queue(), std::ssize(sums), job, [&](const IntegerProducts& products) {
      integers_.multiply(products, stream_, workspace_.subspan(sums.size()));
    });
  }

  void householder(TileView a, TileView r) override { own::householder(queue(), a, r); }

  void factor_panels(const PanelBatch& job) override { own::factor_panels(queue(), job); }

  void chase_to_bidiagonal(TileView band, SweepRange sweeps, TileView left, TileView right) override {
    own::chase_to_bidiagonal(queue(), band, sweeps, left, right);
  }

  void chase(TileView band, SweepRange sweeps, TileView reflectors) override {
    own::chase(queue(), band, sweeps, reflectors);
  }

  void reflect(Index b, TileView v, TileView top, TileView bottom) override {
    own::reflect(queue(), b, v, top, bottom);
  }

  void bisect(TileView tridiagonal, Index first, DType precision, TileView values) override {
    own::bisect(queue(), tridiagonal, first, precision, values);
  }

  void decode(const TwoBitColumns& codes, TileView a) override { own::decode(queue(), codes, a); }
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
    // This workspace is several times the matrix, and so too large to take from outside the budget.
    if (gpu_bytes > static_cast<std::size_t>(work.bytes())) {
      throw VendorGaveUp(fmt::format("cuSOLVER's syevd asks for {} of workspace, and the plan has {}",
                                     format_bytes(static_cast<Bytes>(gpu_bytes)), format_bytes(work.bytes())),
                         a.rows);
    }
    provide_host_workspace(host_bytes);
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

  void lend_to_cublas(std::span<std::byte> memory) {
    check(cublasSetWorkspace(blas_.get(), memory.data(), memory.size()), "cublasSetWorkspace");
  }

  /// Only the pedantic mode withstands a variable that asks cuBLAS for TF32, and it may be slower elsewhere.
  void set_math_for(DType operands) {
    static const bool is_overridden = environment_forces_tf32();
    const bool is_single = operands == DType::f32 || operands == DType::c64;
    const cublasMath_t strict = is_overridden && is_single ? CUBLAS_PEDANTIC_MATH : CUBLAS_DEFAULT_MATH;
    const cublasMath_t mode = tf32_ ? CUBLAS_TF32_TENSOR_OP_MATH : strict;
    if (std::exchange(math_, mode) != mode) check(cublasSetMathMode(blas_.get(), mode), "cublasSetMathMode");
  }

  void gemm_of_halves(Op op_a, Op op_b, Scalar alpha, TileView a, TileView b, Scalar beta, TileView c) {
    set_math_for(a.dtype);
    const cudaDataType type = a.dtype == DType::f16 ? CUDA_R_16F : CUDA_R_16BF;
    const float scale = coefficient<float>(alpha);
    const float keep = coefficient<float>(beta);
    check(cublasGemmEx(blas_.get(), to_cublas<float>(op_a), to_cublas<float>(op_b), to_int32(c.rows),
                       to_int32(c.cols), to_int32(op_a == Op::none ? a.cols : a.rows), &scale, a.data, type,
                       to_int32(a.ld), b.data, type, to_int32(b.ld), &keep, c.data, CUDA_R_32F,
                       to_int32(c.ld), CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT),
          "cuBLAS gemm in half precision");
  }

  void report_success(std::int32_t* status) {
    check(cudaMemsetAsync(status, 0, sizeof *status, stream_), "cudaMemsetAsync");
  }

  /// What a factorization asks for differs between cuSOLVER's versions. It gets the stream's workspace if
  /// that is enough, and otherwise memory of the stream's own beside the budget.
  std::byte* workspace_for(std::size_t bytes) {
    if (bytes <= workspace_.size()) return workspace_.data();
    auto& [memory, size] = overflows_[stream_];
    if (size < bytes) {
      memory = allocate(gpu_, static_cast<Bytes>(bytes));  // Freeing the old block waits for its users.
      size = bytes;
    }
    return memory.get();
  }

  void provide_host_workspace(std::size_t host_bytes) {
    if (host_bytes > host_workspace_.size()) {
      check(cudaDeviceSynchronize(), "cudaDeviceSynchronize");  // An earlier call may still use the old one.
      host_workspace_.resize(host_bytes);
    }
  }

  int gpu_;
  cudaStream_t stream_ = nullptr;
  bool tf32_ = false;
  cublasMath_t math_ = CUBLAS_DEFAULT_MATH;
  std::map<cudaStream_t, std::pair<std::shared_ptr<std::byte>, std::size_t>> overflows_;
  std::span<std::byte> workspace_;  // The kernels of the stream use it in turn.
  std::vector<std::byte> host_workspace_;
  IntegerMultiplier integers_;
  std::shared_ptr<Findings> findings_ = map_findings();
  std::shared_ptr<cublasContext> blas_ = make_handle(cublasCreate, cublasDestroy, "cublasCreate");
  std::shared_ptr<cusolverDnContext> solver_ =
      make_handle(cusolverDnCreate, cusolverDnDestroy, "cusolverDnCreate");
  std::shared_ptr<cusolverDnParams> parameters_ =
      make_handle(cusolverDnCreateParams, cusolverDnDestroyParams, "cusolverDnCreateParams");
};

}  // namespace

std::unique_ptr<GpuDevice> make_device(int gpu) {
  select(gpu);
  return std::make_unique<CudaDevice>(gpu);
}

}  // namespace outcore::cuda
