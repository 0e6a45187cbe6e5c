// Sweep s acts on a window of rows from s on, and the next sweep on the same window one row higher. A warp
// keeps that window of a few columns in its registers, a run of rows in each lane, and shifts it as it
// updates it.

#include "kernels/cuda/own/common.hpp"

namespace outcore::cuda::own {
namespace {

constexpr int warps = 4;
constexpr int threads = warps * warp_size;
constexpr int long_run = widest_band / warp_size;

/// A warp takes as many columns as leave it enough registers for the reflectors.
template <class T>
constexpr int columns_per_warp = sizeof(T) == 16 ? 1 : 4;

/// Presents two tiles as one matrix, in which whatever lies outside reads as zero and ignores a write.
template <class T>
struct Stack {
  Block<T> top;
  Block<T> bottom;

  [[nodiscard]] __device__ bool has(int row, Index col) const { return row >= 0 && col < top.cols; }
  [[nodiscard]] __device__ T& at(int row, Index col) const {
    return row < top.rows ? top(row, col) : bottom(row - top.rows, col);
  }
  [[nodiscard]] __device__ T get(int row, Index col) const { return has(row, col) ? at(row, col) : T{}; }
  __device__ void set(int row, Index col, T value) const {
    if (has(row, col)) at(row, col) = value;
  }
};

/// Brings each sweep's vectors from v to the lanes, one sweep ahead of their use.
template <class T, int run>
class Vectors {
 public:
  struct Shared {
    T entries[2][run][warp_size + 1];  // The extra entry avoids bank conflicts.
  };

  __device__ Vectors(Block<T> v, Shared& shared) : v_(v), shared_(shared) { fetch(v.cols - 1); }

  /// All threads of the block must call it, for each sweep in descending order.
  __device__ void take(int s, T (&vector)[run]) {
    OUTCORE_UNROLL(4)
    for (int e = 0; e < per_thread; ++e) {
      const int i = e * threads + threadIdx.x;
      if (i < run * warp_size) shared_.entries[s % 2][i % run][i / run] = next_[e];
    }
    __syncthreads();
    if (s > 0) fetch(s - 1);
    OUTCORE_UNROLL(16)
    for (int e = 0; e < run; ++e) vector[e] = shared_.entries[s % 2][e][threadIdx.x % warp_size];
  }

 private:
  static constexpr int per_thread = (run * warp_size + threads - 1) / threads;

  __device__ void fetch(Index s) {
    OUTCORE_UNROLL(4)
    for (int e = 0; e < per_thread; ++e) {
      const int i = e * threads + threadIdx.x;
      next_[e] = i < v_.rows ? v_(i, s) : T{};
    }
  }

  Block<T> v_;
  Shared& shared_;
  T next_[per_thread];
};

/// One lane holds this part of one column of the window.
template <class T, int run>
struct Run {
  T z[run];

  [[nodiscard]] __device__ T product_with(const T (&vector)[run]) const {
    T product{};
    OUTCORE_UNROLL(16)
    for (int e = 0; e < run; ++e) product += conj(vector[e]) * z[e];
    return product;
  }

  /// Sets z −= product · vector, shifted down by one. Returns the entry that falls off; z[0] is left unset.
  __device__ T update_and_shift(const T (&vector)[run], T product) {
    const T last = z[run - 1] - vector[run - 1] * product;
    OUTCORE_UNROLL(16)
    for (int e = run - 1; e > 0; --e) z[e] = z[e - 1] - vector[e - 1] * product;
    return last;
  }
};

template <class T, int run>
__global__ void __launch_bounds__(threads) reflect_kernel(int b, Block<T> v, Stack<T> stack) {
  constexpr int columns = columns_per_warp<T>;
  __shared__ typename Vectors<T, run>::Shared shared;
  const auto order = static_cast<int>(v.rows);
  const int lane = threadIdx.x % warp_size;
  const int last_lane = order / run - 1;
  const Index first = (Index{blockIdx.x} * warps + threadIdx.x / warp_size) * columns;
  Vectors<T, run> vectors(v, shared);

  Run<T, run> runs[columns];
  OUTCORE_UNROLL(64)
  for (int at = 0; at < columns * run; ++at) {
    runs[at / run].z[at % run] =
        lane <= last_lane ? stack.get(order - 1 + lane * run + at % run, first + at / run) : T{};
  }

  for (int s = order - 1; s >= 0; --s) {
    T vector[run];
    T entering[columns];
    T products[columns];
    OUTCORE_UNROLL(4)
    for (int c = 0; c < columns; ++c) entering[c] = stack.get(s - 1, first + c);
    vectors.take(s, vector);
    OUTCORE_UNROLL(4)
    for (int c = 0; c < columns; ++c) products[c] = runs[c].product_with(vector);
    for (int distance = b / run / 2; distance > 0; distance /= 2) {
      OUTCORE_UNROLL(4)
      for (int c = 0; c < columns; ++c) products[c] += from_lane(lane ^ distance, products[c]);
    }
    OUTCORE_UNROLL(4)
    for (int c = 0; c < columns; ++c) {
      const T leaving = runs[c].update_and_shift(vector, products[c]);
      const T from_above = from_lane((lane + warp_size - 1) % warp_size, leaving);
      runs[c].z[0] = lane == 0 ? entering[c] : from_above;
      if (lane == last_lane) stack.set(s + order - 1, first + c, leaving);
    }
  }

  OUTCORE_UNROLL(64)
  for (int at = 0; at < columns * run; ++at) {
    if (lane <= last_lane) stack.set(lane * run + at % run - 1, first + at / run, runs[at / run].z[at % run]);
  }
}

}  // namespace

void reflect(Queue queue, Index b, TileView v, TileView top, TileView bottom) {
  if (top.empty() || reflect_in_blocks(queue, b, v, top, bottom)) return;
  portable::dispatch(v.dtype, [&]<class T>(T) {
    launch(queue, blocks_for(top.cols, warps * columns_per_warp<T>), threads,
           b >= long_run ? reflect_kernel<T, long_run> : reflect_kernel<T, 1>, static_cast<int>(b),
           block_of<T>(v), Stack<T>{block_of<T>(top), block_of<T>(bottom)});
  });
}

}  // namespace outcore::cuda::own
