// Times the vendor libraries on the matrices that Outcore generates, and prints the seconds.
//   gemm N f32|f64|c128|bf16   cuBLAS on resident data: the median of five; bf16 adds up into f32
//   potrf N                    cuSOLVER on resident f64 data
//   xt-gemm N BLOCK            cuBLASXt on f64 data in pinned host memory
//   syevd N values|vectors     cuSOLVER on resident f64 data
//   syevd N copies             the values, with the copies from and to pinned host memory
//   gesvdp N values|vectors    cuSOLVER's SVD by polar decomposition, on resident f64 data
//   link N up|both             N bytes up from pinned host memory, alone or while N go down

#include <cublasXt.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <thread>
#include <vector>

#include "execute/host_arena.hpp"
#include "io/generated.hpp"
#include "kernels/cuda/check.hpp"
#include "kernels/cuda/gpu.hpp"
#include "kernels/tile/conversion.hpp"
#include "support/parallel.hpp"
#include "support/sizes.hpp"

namespace {

using namespace outcore;

const int threads = static_cast<int>(std::thread::hardware_concurrency());

template <class Work>
double seconds_of(Work work) {
  cuda::check(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
  const auto start = std::chrono::steady_clock::now();
  work();
  cuda::check(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

struct PinnedArena : HostArena {
  explicit PinnedArena(Bytes bytes) : HostArena(bytes) {
    touch({}, threads);
    pin({});
    if (was_refused()) fail(ErrorKind::resources, "cannot pin {}", format_bytes(bytes));
  }
};

void generate(std::string_view kind, TileView target) {
  const auto source = open_generated(fmt::format("gen:{}:{}", kind, target.rows));
  parallel_for(target.cols, threads, [&](Index j) {
    const TileView column = target.columns(j, 1);
    if (!is_half(target.dtype)) return source->read(column);
    std::vector<float> entries(column.rows);
    const TileView single =
        TileView::packed(entries.data(), DType::f32, {column.rows, 1}, 0, column.first_col);
    source->read(single);
    round_block(single, Math::bf16, column);
  });
}

std::shared_ptr<std::byte> generate_on_gpu(std::string_view kind, Index n, DType dtype) {
  constexpr Index panel = 2048;
  const Bytes column = n * size_of(dtype);
  auto matrix = cuda::allocate(0, n * column);
  const PinnedArena staging(panel * column);
  for (Index j = 0; j < n; j += panel) {
    const TileView columns = TileView::packed(staging.data(), dtype, {n, std::min(panel, n - j)}, 0, j);
    generate(kind, columns);
    cuda::upload(nullptr, matrix.get() + j * column, columns.data, columns.bytes());
    cuda::synchronize(nullptr);
  }
  return matrix;
}

void check_status(std::string_view call, const std::byte* on_gpu) {
  std::int32_t status = 0;
  cuda::download(nullptr, reinterpret_cast<std::byte*>(&status), on_gpu, sizeof status);
  cuda::synchronize(nullptr);
  if (status != 0) fail(ErrorKind::numerical, "{} gave status {}", call, status);
}

double time_gemm(Index n, DType dtype) {
  const DType sums = is_half(dtype) ? DType::f32 : dtype;
  const std::array matrices{generate_on_gpu("random", n, dtype), generate_on_gpu("symmetric", n, dtype),
                            cuda::allocate(0, n * n * size_of(sums))};
  const auto view = [&](std::size_t which) {
    return TileView::packed(matrices.at(which).get(), which == 2 ? sums : dtype, {n, n});
  };
  const auto device = cuda::make_device(0);
  std::array<double, 6> times{};
  for (double& time : times)
    time = seconds_of([&] { device->gemm(Op::none, Op::none, 1, view(0), view(1), 0, view(2)); });
  std::sort(times.begin() + 1, times.end());  // the first is a warm-up
  return times[3];
}

double time_potrf(Index n) {
  const auto device = cuda::make_device(0);
  const auto workspace = cuda::allocate(0, 2 * GiB);
  const auto status = cuda::allocate(0, sizeof(std::int32_t));
  device->use(nullptr, {workspace.get(), 2 * GiB}, false);
  double time = 0;
  for (const Index order : {Index{8192}, n}) {  // the first is a warm-up
    const auto a = generate_on_gpu("spd", order, DType::f64);
    time = seconds_of([&] {
      device->potrf(TileView::packed(a.get(), DType::f64, {order, order}),
                    reinterpret_cast<std::int32_t*>(status.get()));
    });
  }
  check_status("potrf", status.get());
  return time;
}

double time_syevd(Index n, bool with_vectors, bool with_copies) {
  constexpr DType f64 = DType::f64;
  const auto device = cuda::make_device(0);
  const Shape work{reference_gpu_profile().eigh_workspace(n, true), 1};
  const PinnedArena host((n + 1) * n * size_of(f64));
  const auto memory = cuda::allocate(0, ((n + 1) * n + 64) * size_of(f64));
  const auto workspace = cuda::allocate(0, work.rows * size_of(f64));
  const auto status = cuda::allocate(0, sizeof(std::int32_t));
  double time = 0;
  for (const Index order : {std::min<Index>(n, 4000), n}) {  // the first is a warm-up
    const TileView a = TileView::packed(memory.get(), f64, {order, order});
    const TileView values = TileView::packed(memory.get() + round_up(a.bytes(), 256), f64, {order, 1});
    generate("symmetric", TileView::packed(host.data(), f64, {order, order}));
    const double in = seconds_of([&] { cuda::upload(nullptr, a.data, host.data(), a.bytes()); });
    time = seconds_of([&] {
      device->eigh(a, with_vectors, values, TileView::packed(workspace.get(), f64, work),
                   reinterpret_cast<std::int32_t*>(status.get()));
    });
    const double out = seconds_of([&] { cuda::download(nullptr, host.data(), values.data, values.bytes()); });
    time += with_copies ? in + out : 0;
  }
  check_status("syevd", status.get());
  return time;
}

double time_gesvdp(Index n, bool with_vectors) {
  constexpr cudaDataType f64 = CUDA_R_64F;
  const cusolverEigMode_t job = with_vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
  const auto values = cuda::allocate(0, n * size_of(DType::f64));
  const auto u = cuda::allocate(0, n * n * size_of(DType::f64));
  const auto v = cuda::allocate(0, n * n * size_of(DType::f64));
  const auto status = cuda::allocate(0, sizeof(std::int32_t));
  cusolverDnHandle_t handle = nullptr;
  cusolverDnParams_t parameters = nullptr;
  cuda::check(cusolverDnCreate(&handle), "cusolverDnCreate");
  cuda::check(cusolverDnCreateParams(&parameters), "cusolverDnCreateParams");
  double time = 0;
  for (const Index order : {std::min<Index>(n, 2048), n}) {  // the first is a warm-up
    const auto a = generate_on_gpu("random", order, DType::f64);
    const auto call = [&](auto function, auto... rest) {
      cuda::check(function(handle, parameters, job, /*econ=*/1, order, order, f64, a.get(), order, f64,
                           values.get(), f64, u.get(), order, f64, v.get(), order, f64, rest...),
                  "cusolverDnXgesvdp");
    };
    std::size_t gpu_bytes = 0;
    std::size_t host_bytes = 0;
    call(cusolverDnXgesvdp_bufferSize, &gpu_bytes, &host_bytes);
    const auto on_gpu = cuda::allocate(0, static_cast<Bytes>(gpu_bytes));
    std::vector<std::byte> on_host(host_bytes);
    double perturbation = 0;
    time = seconds_of([&] {
      call(cusolverDnXgesvdp, on_gpu.get(), gpu_bytes, on_host.data(), host_bytes,
           reinterpret_cast<int*>(status.get()), &perturbation);
    });
  }
  cusolverDnDestroyParams(parameters);
  cusolverDnDestroy(handle);
  check_status("gesvdp", status.get());
  return time;
}

double time_xt_gemm(Index n, int block) {
  const PinnedArena memory(3 * n * n * size_of(DType::f64));
  auto* const a = reinterpret_cast<double*>(memory.data());
  double* const b = a + n * n;
  generate("random", TileView::packed(a, DType::f64, {n, n}));
  generate("symmetric", TileView::packed(b, DType::f64, {n, n}));

  cublasXtHandle_t handle = nullptr;
  int gpu = 0;
  cuda::check(cublasXtCreate(&handle), "cublasXtCreate");
  cuda::check(cublasXtDeviceSelect(handle, 1, &gpu), "cublasXtDeviceSelect");
  cuda::check(cublasXtSetBlockDim(handle, block), "cublasXtSetBlockDim");
  const double one = 1;
  const double zero = 0;
  double time = 0;
  for (const Index order : {std::min<Index>(block, n), n}) {  // the first is a warm-up
    time = seconds_of([&] {
      cuda::check(cublasXtDgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, order, order, order, &one, a, n, b, n,
                                &zero, b + n * n, n),
                  "cublasXtDgemm");
    });
  }
  cublasXtDestroy(handle);
  return time;
}

double time_link(Bytes bytes, bool both_ways) {
  const auto memory = cuda::allocate(0, 2 * bytes);
  const PinnedArena host(2 * bytes);
  std::array<cudaStream_t, 2> streams{};
  for (cudaStream_t& stream : streams) cuda::check(cudaStreamCreate(&stream), "cudaStreamCreate");
  const auto copy = [&] {
    cuda::upload(streams[0], memory.get(), host.data(), bytes);
    if (both_ways) cuda::download(streams[1], host.data() + bytes, memory.get() + bytes, bytes);
  };
  copy();  // a warm-up
  const double time = seconds_of(copy);
  for (cudaStream_t stream : streams) cudaStreamDestroy(stream);
  return time;
}

DType dtype_named(const std::string& name) {
  for (const DType dtype : {DType::f32, DType::f64, DType::c128, DType::bf16}) {
    if (name_of(dtype) == name) return dtype;
  }
  fail(ErrorKind::usage, "there is no type '{}'", name);
}

double time_peer(const std::vector<std::string>& arguments) {
  const std::string& peer = arguments.at(0);
  const Index n = std::stoll(arguments.at(1));
  if (peer == "gemm") return time_gemm(n, dtype_named(arguments.at(2)));
  if (peer == "gesvdp") return time_gesvdp(n, arguments.at(2) == "vectors");
  if (peer == "link") return time_link(n, arguments.at(2) == "both");
  if (peer == "potrf") return time_potrf(n);
  if (peer == "syevd") return time_syevd(n, arguments.at(2) == "vectors", arguments.at(2) == "copies");
  if (peer == "xt-gemm") return time_xt_gemm(n, std::stoi(arguments.at(2)));
  fail(ErrorKind::usage, "there is no peer '{}'", peer);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    std::cout << time_peer({argv + 1, argv + argc}) << '\n';
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "outcore-peers: " << error.what() << '\n';
    return 1;
  }
}
