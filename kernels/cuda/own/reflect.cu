// A warp keeps one column in shared memory and passes all sweeps over it. The reflectors of a sweep share no
// row, so each gets its own run of lanes.

#include "kernels/cuda/own/common.hpp"

namespace outcore::cuda::own {
namespace {

constexpr int entries_per_lane = widest_band / warp_size;

/// As many as have 32 KiB of columns.
template <class T>
constexpr int warps = 16 * 1024 / (widest_band * sizeof(T));

template <class T>
__global__ void reflect_kernel(int b, Block<T> v, Block<T> top, Block<T> bottom) {
  __shared__ T columns[warps<T>][2 * widest_band];
  const int lane = threadIdx.x % warp_size;
  const Index col = Index{blockIdx.x} * warps<T> + threadIdx.x / warp_size;
  if (col >= top.cols) return;
  T* const z = columns[threadIdx.x / warp_size];
  const auto order = static_cast<int>(v.rows);
  for (int i = lane; i < order; i += warp_size) {
    z[i] = top(i, col);
    z[order + i] = bottom(i, col);
  }
  __syncwarp();

  const int lanes = warp_size / (order / b);
  const int reflector = lane / lanes;
  const int member = lane % lanes;
  // Each run starts at another place in its reflector, and so in another bank.
  const auto row_of = [&](int e) { return reflector * b + ((member + (e + reflector) * lanes) & (b - 1)); };
  for (int s = order - 1; s >= 0; --s) {
    T vector[entries_per_lane] = {};
    T entries[entries_per_lane] = {};
    T product{};
    OUTCORE_UNROLL(16)
    for (int e = 0; e < entries_per_lane; ++e) {
      if (member + e * lanes < b) vector[e] = v(row_of(e), s);
    }
    OUTCORE_UNROLL(16)
    for (int e = 0; e < entries_per_lane; ++e) {
      if (member + e * lanes < b) entries[e] = z[s + row_of(e)];
      product += conj(vector[e]) * entries[e];
    }
    product = warp_sum(product, lanes);
    OUTCORE_UNROLL(16)
    for (int e = 0; e < entries_per_lane; ++e) {
      if (member + e * lanes < b) z[s + row_of(e)] = entries[e] - vector[e] * product;
    }
    __syncwarp();
  }

  for (int i = lane; i < order; i += warp_size) {
    top(i, col) = z[i];
    bottom(i, col) = z[order + i];
  }
}

}  // namespace

void reflect(Queue queue, Index b, TileView v, TileView top, TileView bottom) {
  if (top.empty()) return;
  portable::dispatch(v.dtype, [&]<class T>(T) {
    launch(queue, blocks_for(top.cols, warps<T>), warps<T> * warp_size, reflect_kernel<T>,
           static_cast<int>(b), block_of<T>(v), block_of<T>(top), block_of<T>(bottom));
  });
}

}  // namespace outcore::cuda::own
