// This kernel interchanges rows. A thread makes one move of a batch, and a block takes a few columns.

#include "kernels/cuda/own/common.hpp"

namespace outcore::cuda::own {
namespace {

constexpr int columns_per_block = 4;

template <class T>
__global__ void __launch_bounds__(RowMove::batch)
    move_rows_kernel(const RowMove* moves, Index count, bool undo, Block<T> a) {
  const Index first = Index{blockIdx.x} * columns_per_block;
  const Index batches = (count + RowMove::batch - 1) / RowMove::batch;
  for (Index step = 0; step < batches; ++step) {
    const Index index = (undo ? batches - 1 - step : step) * RowMove::batch + threadIdx.x;
    const RowMove move = index < count ? moves[index] : RowMove{};
    const Index columns = move.to == move.from ? 0 : a.cols - first;
    T lifted[columns_per_block] = {};
    OUTCORE_UNROLL(4)
    for (int c = 0; c < columns_per_block; ++c) {
      if (c < columns) lifted[c] = a(undo ? move.to : move.from, first + c);
    }
    __syncthreads();
    OUTCORE_UNROLL(4)
    for (int c = 0; c < columns_per_block; ++c) {
      if (c < columns) a(undo ? move.from : move.to, first + c) = lifted[c];
    }
    __syncthreads();
  }
}

}  // namespace

void move_rows(Queue queue, const RowMove* moves, Index count, bool undo, TileView a) {
  if (a.empty()) return;
  portable::dispatch(a.dtype, [&]<class T>(T) {
    launch(queue, blocks_for(a.cols, columns_per_block), RowMove::batch, move_rows_kernel<T>, moves, count,
           undo, block_of<T>(a));
  });
}

}  // namespace outcore::cuda::own
