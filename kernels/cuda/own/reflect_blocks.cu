// The reflectors that 16 successive sweeps leave at the same depth form I − V T Vᴴ on b + 16 rows. A warp
// keeps those rows of a few columns in its registers, transposed, and applies the block on the f64 tensor
// cores. The next block lies 16 rows higher, so only that many rows enter the window, and as many leave.
// Those that leave enter at the next depth, where another block of threads follows a few steps behind.

#include <algorithm>

#include "kernels/cuda/own/reflect_window.hpp"

namespace outcore::cuda::own {
namespace {

using namespace reflection;

constexpr int most_blocks = 8192;
constexpr int steps_per_report = 2;

/// The workspace has room for the triangles of this many depths. Further depths take further launches.
template <class T>
constexpr Index most_depths = 4 / planes<T>;

template <class T>
struct Workspace {
  Triangle<T> triangles[most_depths<T>][widest_band / sweeps];
  int next_ticket;
  int steps[most_blocks];  ///< Each ticket's block has finished this many steps.
};

/// Clears the counters, and finds each T from T⁻¹ = I + the part of VᴴV above the diagonal.
template <class T>
__global__ void prepare_kernel(int b, Block<T> v, int tickets, Workspace<T>* workspace) {
  __shared__ Wide<T> gram[sweeps][sweeps];
  const int i = threadIdx.x / sweeps;
  const int j = threadIdx.x % sweeps;
  const Index depth = blockIdx.x / (v.cols / sweeps);
  const Index block = blockIdx.x % (v.cols / sweeps);
  const T* const first = &v(depth * b, block * sweeps);
  if (blockIdx.x == 0) {
    workspace->next_ticket = 0;
    for (int ticket = threadIdx.x; ticket < tickets; ticket += blockDim.x) workspace->steps[ticket] = 0;
  }
  // Neighbouring threads take neighbouring rows, and then add up their products.
  for (int other = i + 1; other < i + sweeps; ++other) {
    Wide<T> product{};
    for (int row = other - i + j; row < b && other < sweeps; row += sweeps)
      product += conj(convert<Wide<T>>(first[row + i * v.ld])) *
                 convert<Wide<T>>(first[row - (other - i) + other * v.ld]);
    for (int distance = sweeps / 2; distance > 0; distance /= 2)
      product += from_lane(threadIdx.x % warp_size ^ distance, product);
    if (j == 0 && other < sweeps) gram[i][other] = product;
  }
  __syncthreads();
  auto entry = make<Wide<T>>(i == j ? -1.0 : 0.0);  // Back substitution gives column i of T.
  for (int k = sweeps - 1; k > 0; --k) {
    const Wide<T> finished = from_lane(i % 2 * sweeps + k, entry);
    if (j < k) entry -= gram[j][k] * finished;
  }
  if (j / height <= i / height) workspace->triangles[depth][block].set(j, i, entry);
}

/// Keeps a block of threads behind the one at the depth above. One thread's fences order the whole block's
/// accesses, since a barrier lies between them.
class Follower {
 public:
  __device__ Follower(int* own, const int* above) : own_(own), above_(above) {}

  /// Waits until the block above has done that many steps. A barrier must follow.
  __device__ void await(int steps) {
    if (threadIdx.x != warp_size || above_ == nullptr || seen_ >= steps) return;
    while (seen_ < steps) seen_ = *above_;
    __threadfence();
  }

  /// Publishes this block's progress. A barrier must come first.
  __device__ void report(int steps) const {
    if (threadIdx.x != 0 || steps % steps_per_report != 0) return;
    __threadfence();
    *own_ = steps;
  }

 private:
  volatile int* own_;
  const volatile int* above_;
  int seen_ = 0;
};

// Tickets go out depth by depth, so a block waits only for one that is running.
template <class T, int b>
__global__ void __launch_bounds__(threads) reflect_blocks_kernel(Block<T> v, Block<T> top, Block<T> bottom,
                                                                 int blocks_across, Workspace<T>* workspace) {
  auto& shared = large_shared<Shared<T, b>>();
  if (threadIdx.x == 0) shared.ticket = atomicAdd(&workspace->next_ticket, 1);
  for (Factors<T, b>& buffer : shared.factors) buffer.clear();
  __syncthreads();

  const int depth = shared.ticket / blocks_across;
  const int steps = static_cast<int>(v.cols) / sweeps;
  int* const own_steps = &workspace->steps[shared.ticket];
  Follower follower(own_steps, depth > 0 ? own_steps - blocks_across : nullptr);
  const int first_column = shared.ticket % blocks_across * Window<T, b>::columns +
                           threadIdx.x / warp_size / Window<T, b>::parts * Window<T, b>::columns_per_warp;
  Part<T, b> part(shared, {top, bottom, first_column});
  const auto start_loading = [&](int step) {
    const int block = steps - 1 - step;
    const int first_row = depth * b;
    const int first_sweep = block * sweeps;
    shared.factors[step & 1].start_loading(&v(first_row, first_sweep), v.ld,
                                           workspace->triangles[depth][block]);
  };

  // The rows that enter in step k have left in step k + 1 above.
  start_loading(0);
  follower.await(2);
  __syncthreads();
  part.load(depth * b + (steps - 1) * sweeps);
  finish_copies();
  shared.factors[0].finish_loading();
  __syncthreads();
  for (int step = 0; step < steps; ++step) {
    if (step + 1 < steps) start_loading(step + 1);
    part.step(shared.factors[step & 1], shared.factors[(step + 1) & 1], step + 1 == steps, [&] {
      if (step + 3 <= steps) follower.await(step + 3);
    });
    follower.report(step + 1);
  }
  part.store();
}

template <class T, int b>
bool launch_for(Queue queue, TileView v, TileView top, TileView bottom) {
  const Index depths = v.rows / b;
  const Index across = blocks_for(top.cols, Window<T, b>::columns);
  if (std::min(depths, most_depths<T>) * across > most_blocks ||
      !can_run(queue, reflect_blocks_kernel<T, b>, sizeof(Shared<T, b>)))
    return false;
  static_assert(sizeof(Workspace<T>) <= least_gpu_workspace);
  auto* const workspace = reinterpret_cast<Workspace<T>*>(queue.workspace);
  for (Index first = 0; first < depths; first += most_depths<T>) {
    const Index count = std::min(depths - first, most_depths<T>);
    const Block<T> vectors = block_of<T>(v.block(first * b, 0, {count * b, v.cols}));
    const Block<T> rest_of_top = block_of<T>(top.block(first * b, 0, {top.rows - first * b, top.cols}));
    launch(queue, count * (v.cols / sweeps), sweeps * sweeps, prepare_kernel<T>, b, vectors,
           static_cast<int>(count * across), workspace);
    launch<sizeof(Shared<T, b>)>(queue, count * across, threads, reflect_blocks_kernel<T, b>, vectors,
                                 rest_of_top, block_of<T>(bottom), static_cast<int>(across), workspace);
  }
  return true;
}

}  // namespace

bool reflect_in_blocks(Queue queue, Index b, TileView v, TileView top, TileView bottom) {
  if (!gpu_reflects_in_blocks(v.dtype, b)) return false;
  bool is_done = false;
  portable::dispatch(v.dtype, [&]<class T>(T) {
    if (b == 64) is_done = launch_for<T, 64>(queue, v, top, bottom);
    if (b == 128) is_done = launch_for<T, 128>(queue, v, top, bottom);
    // Complex factors of this width would leave room for only one block of threads on a processor.
    if constexpr (is_real<T>) {
      if (b == 256) is_done = launch_for<T, 256>(queue, v, top, bottom);
    }
  });
  return is_done;
}

}  // namespace outcore::cuda::own
