// The QR of a tall, thin block takes one launch for each column. Every block of threads has a warp for each
// column. A launch applies reflector j, and on the way gathers the sums that reflector j + 1 is made from.

#include "kernels/cuda/own/common.hpp"
#include "kernels/portable/reflector.hpp"

namespace outcore::cuda::own {
namespace {

constexpr int most_blocks = 256;
constexpr int rows_per_lane = 4;
constexpr int rows_per_pass = rows_per_lane * warp_size;
constexpr int threads = householder_columns * warp_size;

/// One launch leaves these sums for the next, whose pivot is (j, j).
template <class W>
struct Handover {
  W pivot_row[householder_columns];
  /// Each block stores its part of Σ_{i>j} conj(a(i, j)) a(i, c), times Reflector::magnification squared.
  W products[householder_columns][most_blocks];
};

static_assert(2 * sizeof(Handover<Complex<double>>) <= least_gpu_workspace);

// NOLINTBEGIN(readability-function-cognitive-complexity): both halves of a pass share a lane's registers
/// With j = −1, it only gathers.
template <class T>
__global__ void __launch_bounds__(threads)
    householder_kernel(Block<T> a, Block<T> r, int j, const Handover<Wide<T>>* before,
                       Handover<Wide<T>>* after) {
  using W = Wide<T>;
  constexpr double gain = Reflector<T>::magnification * Reflector<T>::magnification;
  __shared__ W totals[householder_columns];
  __shared__ T next_column[rows_per_pass];
  const int c = threadIdx.x / warp_size;
  const int lane = threadIdx.x % warp_size;
  const bool active = c >= j && c < a.cols;

  W part{};
  for (int block = lane; active && j >= 0 && block < static_cast<int>(gridDim.x); block += warp_size) {
    part += before->products[c][block];
  }
  part = warp_sum(part);
  if (lane == 0) totals[c] = part;
  __syncthreads();

  Reflector<T> reflector{};
  T coefficient{};  // vᴴ a(:, c)
  if (active && j >= 0) {
    reflector = Reflector<T>::of_magnified(before->pivot_row[j], re(totals[j]));
    coefficient =
        convert<T>(conj(reflector.head) * before->pivot_row[c] + totals[c] * (reflector.scale * (1 / gain)));
  }

  CompensatedSum<W> product;
  for (Index base = Index{blockIdx.x} * rows_per_pass; base < a.rows;
       base += Index{gridDim.x} * rows_per_pass) {
    T values[rows_per_lane] = {};
    W of_pass{};
    OUTCORE_UNROLL(4)
    for (int e = 0; e < rows_per_lane; ++e) {
      const int at = e * warp_size + lane;
      const Index i = base + at;
      if (!active || i < j || i >= a.rows) continue;
      const T v = j < 0 ? T{} : reflector.entry(i - j, a(i, j));
      values[e] = c == j ? v : a(i, c) - v * coefficient;
      if (c == j + 1) next_column[at] = values[e];
    }
    __syncthreads();
    OUTCORE_UNROLL(4)
    for (int e = 0; e < rows_per_lane; ++e) {
      const int at = e * warp_size + lane;
      const Index i = base + at;
      if (!active || i < j || i >= a.rows) continue;
      a(i, c) = i == j && c > j ? T{} : values[e];
      if (i == j) r(j, c) = c == j ? convert<T>(reflector.beta) : values[e];
      if (c > j && i == j + 1) after->pivot_row[c] = convert<W>(values[e]);
      if (c > j && i > j + 1) of_pass += conj(convert<W>(next_column[at])) * gain * convert<W>(values[e]);
    }
    product.add(of_pass);
    __syncthreads();
  }
  const W of_block = warp_sum(product.total);
  if (lane == 0) after->products[c][blockIdx.x] = of_block;
}
// NOLINTEND(readability-function-cognitive-complexity)

}  // namespace

void householder(Queue queue, TileView a, TileView r) {
  if (a.empty()) return;
  const Index blocks = std::min<Index>(blocks_for(a.rows, rows_per_pass), most_blocks);
  portable::dispatch(a.dtype, [&]<class T>(T) {
    auto* const handovers = reinterpret_cast<Handover<Wide<T>>*>(queue.workspace);
    for (int j = -1; j < a.cols; ++j) {
      launch(queue, blocks, threads, householder_kernel<T>, block_of<T>(a), block_of<T>(r), j,
             handovers + (j + 2) % 2, handovers + (j + 1) % 2);
    }
  });
}

}  // namespace outcore::cuda::own
