// These kernels fill tiles from formulas, and write tiles to arrays.

#include "kernels/cuda/own/common.hpp"
#include "kernels/portable/formula.hpp"

namespace outcore::cuda::own {
namespace {

constexpr int threads = 256;
constexpr int patch = 32;

/// Calls body(a, b) for the thread's share of an extent, which the blocks take in square patches. A warp
/// covers 8 values of a and 4 of b, so that it uses whole sectors of memory in either layout.
template <class Body>
__device__ void for_each_entry(Index extent_a, Index extent_b, Body body) {
  const auto patches_a = static_cast<unsigned>((extent_a + patch - 1) / patch);
  const auto patches = static_cast<unsigned>(patches_a * ((extent_b + patch - 1) / patch));
  const unsigned within_a = threadIdx.x % 8 + threadIdx.x / warp_size % 4 * 8;
  const unsigned within_b = threadIdx.x / 8 % 4 + threadIdx.x / 128 * 4;
  for (unsigned p = blockIdx.x; p < patches; p += gridDim.x) {
    const Index a = Index{p % patches_a} * patch + within_a;
    const Index first = Index{p / patches_a} * patch;
    OUTCORE_UNROLL(1)
    for (Index b = first + within_b; b < first + patch && b < extent_b && a < extent_a; b += 8) body(a, b);
  }
}

template <class W>
__global__ void __launch_bounds__(threads) evaluate_kernel(const __grid_constant__ TileEvaluation job) {
  for_each_entry(job.target.rows, job.target.cols, [&](Index i, Index j) { job.handle<W>(i, j); });
}

template <class T>
__global__ void __launch_bounds__(threads)
    export_kernel(const __grid_constant__ TileExport job, bool by_rows) {
  __shared__ bool has_digits;
  if (threadIdx.x == 0) has_digits = false;
  __syncthreads();
  bool found = false;
  for_each_entry(by_rows ? job.tile.cols : job.tile.rows, by_rows ? job.tile.rows : job.tile.cols,
                 [&](Index a, Index b) { found = job.handle<T>(by_rows ? b : a, by_rows ? a : b) || found; });
  if (found) has_digits = true;
  __syncthreads();
  // Each write to the findings crosses the link, so a block makes only one.
  if (threadIdx.x == 0 && has_digits && job.looks_for_digits) job.findings->has_digits = 1;
}

Index patches_of(TileView tile) { return blocks_for(tile.rows, patch) * blocks_for(tile.cols, patch); }

}  // namespace

void evaluate(Queue queue, const TileEvaluation& job) {
  if (job.target.empty()) return;
  launch(queue, patches_of(job.target), threads,
         job.formula.is_complex ? evaluate_kernel<Complex<double>> : evaluate_kernel<double>, job);
}

void export_tile(Queue queue, const TileExport& job) {
  constexpr Index most_blocks = 1024;
  if (job.tile.empty()) return;
  const bool by_rows = (std::abs(job.target.col_stride) < std::abs(job.target.row_stride)) != job.as_adjoint;
  const Index blocks =
      job.looks_for_digits ? std::min(patches_of(job.tile), most_blocks) : patches_of(job.tile);
  portable::dispatch(job.tile.dtype,
                     [&]<class T>(T) { launch(queue, blocks, threads, export_kernel<T>, job, by_rows); });
}

}  // namespace outcore::cuda::own
