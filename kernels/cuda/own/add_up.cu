// This kernel ends a long sum by adding up its partial sums.
#include "kernels/cuda/own/common.hpp"

namespace outcore::cuda::own {
namespace {

constexpr int threads = 256;

/// `share` neighbouring threads, a power of two up to a warp, add up one entry of the sum.
template <class T>
__global__ void __launch_bounds__(threads) add_up_kernel(Block<T> terms, int share, Block<T> sum) {
  const Index thread = Index{blockIdx.x} * threads + threadIdx.x;
  const Index entry = thread / share;
  const int lane = threadIdx.x % warp_size;
  CompensatedSum<Wide<T>> own;
  for (Index term = thread % share; entry < terms.rows && term < terms.cols; term += share)
    own.add(convert<Wide<T>>(terms(entry, term)));
  Wide<T> total = own.total;
  for (int distance = share / 2; distance > 0; distance /= 2) total += from_lane(lane ^ distance, total);
  if (entry < terms.rows && thread % share == 0) sum(entry % sum.rows, entry / sum.rows) = convert<T>(total);
}

}  // namespace

void add_up(Queue queue, TileView terms, TileView sum) {
  if (sum.empty()) return;
  // Threads share an entry only where there are too few entries to fill the GPU.
  constexpr Index enough_threads = 1 << 16;
  int share = 1;
  while (share < warp_size && share * terms.rows < enough_threads && 4 * Index{share} <= terms.cols)
    share *= 2;
  portable::dispatch(sum.dtype, [&]<class T>(T) {
    launch(queue, blocks_for(terms.rows * share, threads), threads, add_up_kernel<T>, block_of<T>(terms),
           share, block_of<T>(sum));
  });
}

}  // namespace outcore::cuda::own
