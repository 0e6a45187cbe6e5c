#pragma once

#include "kernels/cuda/own/common.hpp"
#include "kernels/portable/reflector.hpp"

// One persistent kernel chases the bulges. A block of threads takes the next sweep and follows the one before
// it down the band. Only running blocks hold sweeps, so the kernel ends however few of them fit on the GPU.

namespace outcore::cuda::own {

struct SweepCounters {
  int next_sweep;
  int progress[SweepRange::most];
};

static_assert(sizeof(SweepCounters) <= least_gpu_workspace);

/// Says where a step of a sweep acts.
struct Place {
  int sweep;  ///< This counts from the first sweep of the launch.
  int depth;  ///< This many steps of the sweep are done.
  Index first_row;
  int rows;
};

template <class T>
struct Sweeps {
  Block<T> a;
  int b;
  SweepRange range;
  Block<T> left;
  Block<T> right{};
  SweepCounters* counters = nullptr;

  [[nodiscard]] __device__ T* diagonal(const Place& at) const { return &a(at.first_row, at.first_row); }
  /// The first step's bulge is only the column that the sweep clears.
  [[nodiscard]] __device__ int bulge_width(const Place& at) const { return at.depth == 0 ? 1 : b; }
  [[nodiscard]] __device__ T* bulge(const Place& at) const {
    return &a(at.first_row, at.first_row - bulge_width(at));
  }

  __device__ void keep(const T* v, const Place& at, const Block<T>& reflectors) const {
    const int i = threadIdx.x;
    if (reflectors.cols > 0 && i < at.rows) reflectors(Index{at.depth} * b + i, at.sweep) = v[i];
  }

  /// Calls step(place) for each step that falls to this block of threads, with a barrier on either side.
  template <class Step>
  __device__ void run(Step step) const {
    __shared__ int taken;
    while (true) {
      if (threadIdx.x == 0) taken = atomicAdd(&counters->next_sweep, 1);
      __syncthreads();
      const int index = taken;
      if (index >= range.count) return;

      const Index s = range.first + index;
      int depth = 0;
      int seen = index == 0 ? sweep_finished : 0;
      for (Index row = s; s > 0 && row < a.rows; row += b) {
        await(index - 1, progress_needed(depth), seen);
        step(Place{index, depth, row, a.rows - row < b ? static_cast<int>(a.rows - row) : b});
        announce(index, ++depth);
      }
      announce(index, sweep_finished);
    }
  }

 private:
  // One thread's fences order the whole block's accesses, since a barrier lies between them. Different warps
  // wait and announce, so that their fences overlap.

  __device__ void await(int sweep, int needed, int& seen) const {
    if (threadIdx.x == warp_size && seen < needed) {
      const volatile int& progress = counters->progress[sweep];
      while (seen < needed) seen = progress;
      __threadfence();
    }
    __syncthreads();
  }

  __device__ void announce(int index, int steps) const {
    __syncthreads();
    if (threadIdx.x != 0) return;
    __threadfence();
    volatile int& progress = counters->progress[index];
    progress = steps;
  }
};

/// Starts as many blocks as there can be sweeps under way, each two steps behind the last.
template <class T>
void launch_sweeps(Queue queue, int threads, void (*kernel)(Sweeps<T>), Sweeps<T> sweeps) {
  constexpr Index most_blocks = 1024;
  fill(queue, 0, TileView::packed(queue.workspace, DType::f32, {sweeps.range.count + 1, 1}));
  sweeps.counters = reinterpret_cast<SweepCounters*>(queue.workspace);
  const Index under_way = blocks_for(sweeps.a.cols - sweeps.range.first, Index{2} * sweeps.b) + 1;
  launch(queue, std::min(under_way, most_blocks), threads, kernel, sweeps);
}

}  // namespace outcore::cuda::own
