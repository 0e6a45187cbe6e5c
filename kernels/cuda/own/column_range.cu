// These kernels measure and scale columns. A block of threads takes each column.

#include "kernels/cuda/own/common.hpp"

namespace outcore::cuda::own {
namespace {

constexpr int threads = 256;
constexpr int warps = threads / warp_size;

/// Returns the largest real or imaginary part in the column's first rows. All threads must call it.
template <class T>
__device__ Real<T> largest_in_column(Block<T> a, Index rows) {
  __shared__ Real<T> of_warps[warps];
  const int lane = threadIdx.x % warp_size;
  Real<T> own = 0;
  const auto take = [&own](Real<T> value) { own = value > own ? value : own; };
  OUTCORE_UNROLL(8)
  for (Index i = threadIdx.x; i < rows; i += threads) take(largest_part(a(i, blockIdx.x)));
  for (int distance = warp_size / 2; distance > 0; distance /= 2) take(from_lane(lane ^ distance, own));
  if (lane == 0) of_warps[threadIdx.x / warp_size] = own;
  __syncthreads();
  for (const Real<T> value : of_warps) take(value);
  return own;
}

template <class T>
__global__ void __launch_bounds__(threads) measure_kernel(Block<T> a, Index height, double* largest) {
  const Index j = blockIdx.x;
  const Real<T> found = largest_in_column(a, height + j < a.rows ? height + j : a.rows);
  if (threadIdx.x == 0) largest[j] = found;
}

template <class T>
__global__ void __launch_bounds__(threads) lift_kernel(Block<T> a, float* lifts) {
  // A column that is already large is not scaled up, so that elimination cannot overflow it.
  constexpr auto large = static_cast<Real<T>>(sizeof(Real<T>) == sizeof(float) ? 0x1p40 : 0x1p500);
  const Real<T> lift = largest_in_column(a, a.rows) < large ? float{subnormal_lift<T>} : 1;
  if (threadIdx.x == 0) lifts[blockIdx.x] = static_cast<float>(lift);
  OUTCORE_UNROLL(8)
  for (Index i = threadIdx.x; i < a.rows; i += threads) a(i, blockIdx.x) = a(i, blockIdx.x) * lift;
}

template <class T>
__global__ void __launch_bounds__(threads) undo_lift_kernel(Block<T> a, const float* lifts) {
  const Index j = blockIdx.x;
  const Real<T> factor = 1 / lifts[j];
  for (Index i = threadIdx.x; i <= j && i < a.rows; i += threads) a(i, j) = a(i, j) * factor;
}

}  // namespace

void measure_columns(Queue queue, TileView a, Index height, TileView largest) {
  if (a.cols == 0) return;
  portable::dispatch(a.dtype, [&]<class T>(T) {
    launch(queue, a.cols, threads, measure_kernel<T>, block_of<T>(a), height, largest.as<double>());
  });
}

void lift_columns(Queue queue, TileView a, float* lifts) {
  if (a.empty()) return;
  portable::dispatch(
      a.dtype, [&]<class T>(T) { launch(queue, a.cols, threads, lift_kernel<T>, block_of<T>(a), lifts); });
}

void undo_lift_in_u(Queue queue, TileView a, const float* lifts) {
  if (a.empty()) return;
  portable::dispatch(a.dtype, [&]<class T>(T) {
    launch(queue, a.cols, threads, undo_lift_kernel<T>, block_of<T>(a), lifts);
  });
}

}  // namespace outcore::cuda::own
