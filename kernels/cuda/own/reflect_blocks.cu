// The reflectors that 16 successive sweeps leave at the same depth form I − V T Vᵀ on b + 16 rows. A warp
// keeps those rows of 16 columns in its registers, transposed, and applies the block on the tensor cores. The
// next block lies 16 rows higher, so only that many rows enter the window, and as many leave. Those that
// leave enter at the next depth, where another block of threads follows a few steps behind.

#include "kernels/cuda/own/fragment.hpp"

namespace outcore::cuda::own {
namespace {

constexpr int height = 8;  ///< A fragment has this many rows of Z.
constexpr int sweeps = 2 * height;
constexpr int columns_per_warp = 16;
constexpr int warps = 4;  // Two such blocks fit on a processor, and hide each other's waits.
constexpr int threads = warps * warp_size;

constexpr int most_blocks = 8192;
constexpr int steps_per_report = 2;

/// Stores −T without its quarter of zeros.
struct Triangle {
  static constexpr int size = 3 * height * height;

  double entries[size];

  __device__ double& operator()(int row, int col) {
    return entries[((row / height + col / height) * height + row % height) * height + col % height];
  }
};

struct Workspace {
  Triangle triangles[widest_band / 128][widest_band / sweeps];
  int next_ticket;
  int steps[most_blocks];  ///< Each ticket's block has finished this many steps.
};

static_assert(sizeof(Workspace) <= least_gpu_workspace);

/// Clears the counters, and finds each T from T⁻¹ = I + the part of VᵀV above the diagonal.
__global__ void prepare_kernel(int b, Block<double> v, int tickets, Workspace* workspace) {
  __shared__ double gram[sweeps][sweeps];
  const int i = threadIdx.x / sweeps;
  const int j = threadIdx.x % sweeps;
  const Index depth = blockIdx.x / (v.cols / sweeps);
  const Index block = blockIdx.x % (v.cols / sweeps);
  const double* const first = &v(depth * b, block * sweeps);
  if (blockIdx.x == 0) {
    workspace->next_ticket = 0;
    for (int ticket = threadIdx.x; ticket < tickets; ticket += blockDim.x) workspace->steps[ticket] = 0;
  }
  // Neighbouring threads take neighbouring rows, and then add up their products.
  for (int other = i + 1; other < i + sweeps; ++other) {
    double product = 0;
    for (int row = other - i + j; row < b && other < sweeps; row += sweeps)
      product += first[row + i * v.ld] * first[row - (other - i) + other * v.ld];
    for (int distance = sweeps / 2; distance > 0; distance /= 2)
      product += from_lane(threadIdx.x % warp_size ^ distance, product);
    if (j == 0 && other < sweeps) gram[i][other] = product;
  }
  __syncthreads();
  double entry = i == j ? -1 : 0;  // Back substitution gives column i of T.
  for (int k = sweeps - 1; k > 0; --k) {
    const double finished = from_lane(i % 2 * sweeps + k, entry);
    if (j < k) entry -= gram[j][k] * finished;
  }
  if (j / height <= i / height) workspace->triangles[depth][block](j, i) = entry;
}

/// Two warps share a window that would not fit the registers of one.
template <int b>
struct Window {
  static constexpr int parts = b / 128;
  static constexpr int rows = b + sweeps;
  static constexpr int fragments = rows / height / parts;
  static constexpr int columns = warps / parts * columns_per_warp;  ///< A block of threads takes this many.
};

/// Holds V and −T in shared memory. Neither product with V meets a bank conflict in this layout.
template <int b>
struct Factors {
  static constexpr int stride = Window<b>::rows + 4;

  double entries[sweeps * stride];
  Triangle triangle;

  __device__ double& v(int row, int sweep) { return entries[sweep * stride + sweep / 4 % 2 * 2 + row]; }

  __device__ void clear() {
    for (int i = threadIdx.x; i < sweeps * stride; i += threads) entries[i] = 0;
  }

  __device__ void start_loading(const double* vectors, Index ld, const Triangle& from_triangle) {
    constexpr int team = 16;
    const int member = threadIdx.x % team;
    OUTCORE_UNROLL(2)
    for (int first = 0; first < sweeps; first += threads / team) {
      const int sweep = first + threadIdx.x / team;
      const double* const from = vectors + sweep * ld + member;
      double* const to = &v(sweep + member, sweep);
      OUTCORE_UNROLL(16)
      for (int row = 0; row < b; row += team) start_copy(from[row], to[row]);
    }
    OUTCORE_UNROLL(2)
    for (int first = 0; first < Triangle::size; first += threads) {
      const int e = first + threadIdx.x;
      if (e < Triangle::size) start_copy(from_triangle.entries[e], triangle.entries[e]);
    }
  }
};

/// Warps exchange fragments through these slots, of which each thread has one.
struct Mailboxes {
  double entries[4][threads];

  /// Sends the fragment to the other warp of the window.
  __device__ void send(const Fragment& fragment) {
    OUTCORE_UNROLL(4)
    for (int e = 0; e < 4; ++e) entries[e][threadIdx.x ^ warp_size] = fragment.x[e];
  }

  [[nodiscard]] __device__ Fragment take() const {
    const unsigned own = threadIdx.x;
    return {{entries[0][own], entries[1][own], entries[2][own], entries[3][own]}};
  }
};

template <int b>
struct Shared {
  Factors<b> factors[2];  ///< One is loaded while the other is used.
  double projections[warps][sweeps][columns_per_warp + 4];
  Mailboxes entering[2];
  int ticket;
};

/// Accesses a warp's columns of two stacked tiles. A fragment's columns 2t and 2t + 1 stand for rows t and t
/// + 4, so that four lanes fill a sector of memory. Whatever lies outside is neither read nor written.
class Columns {
 public:
  __device__ Columns(Block<double> top, Block<double> bottom, int first)
      : top_(top), bottom_(bottom), column_(first + threadIdx.x % warp_size / 4) {}

  [[nodiscard]] __device__ Fragment load(int row) const {
    Fragment z{};
    for_each(row, [&](int e, const double& entry) { z.x[e] = entry; });
    return z;
  }

  __device__ void start_loading(int row, Mailboxes& boxes) const {
    for_each(row, [&](int e, const double& entry) { start_copy(entry, boxes.entries[e][threadIdx.x]); });
  }

  __device__ void store(int row, const Fragment& z) const {
    for_each(row, [&](int e, double& entry) { entry = z.x[e]; });
  }

 private:
  template <class Body>
  __device__ void for_each(int row, Body body) const {
    const auto order = static_cast<int>(top_.rows);
    const Index ld = row < order ? top_.ld : bottom_.ld;
    double* const data = row < order ? top_.data : bottom_.data;
    const Index first = (row < order ? row : row - order) + threadIdx.x % 4 + column_ * ld;
    OUTCORE_UNROLL(4)
    for (int e = 0; e < 4; ++e) {
      if (column_ + e / 2 * 8 < static_cast<int>(top_.cols))
        body(e, data[first + e % 2 * Index{4} + e / 2 * Index{8} * ld]);
    }
  }

  Block<double> top_;
  Block<double> bottom_;
  int column_;
};

/// One warp holds this part of the window.
template <int b>
class Part {
 public:
  __device__ Part(Shared<b>& shared, Columns columns) : shared_(shared), columns_(columns) {}

  __device__ void load(int window_row) {
    row_ = window_row + offset_;
    OUTCORE_UNROLL(18)
    for (int e = 0; e < fragments; ++e) z_[e] = columns_.load(row_ + e * height);
  }

  /// Call it after the last step, in which no rows have entered the window.
  __device__ void store() const {
    OUTCORE_UNROLL(18)
    for (int e = 0; e < fragments; ++e) {
      if (e >= 2 || part_ > 0) columns_.store(row_ + e * height, z_[e]);
    }
  }

  /// Applies a block and moves up to the next. It ends all copies, and runs `meanwhile` before its last
  /// barrier.
  template <class Meanwhile>
  __device__ void step(Factors<b>& factors, bool is_last, Meanwhile meanwhile) {
    row_ -= sweeps;
    OUTCORE_UNROLL(2)
    for (int e = 0; e < 2; ++e) {
      if (part_ == 0 && !is_last) columns_.start_loading(row_ + e * height, shared_.entering[e]);
    }
    project(factors);
    __syncthreads();
    update(factors);
    meanwhile();
    finish_copies();
    __syncthreads();
    OUTCORE_UNROLL(2)
    for (int e = 0; e < 2; ++e) z_[e] = shared_.entering[e].take();
  }

 private:
  static constexpr int parts = Window<b>::parts;
  static constexpr int fragments = Window<b>::fragments;
  static constexpr Index stride = Factors<b>::stride;

  /// Computes this part's share of W = VᵀZ. A fragment of Zᵀ serves as the right factor without being moved.
  __device__ void project(Factors<b>& factors) const {
    const double* const v = &factors.v(offset_ + t_, g_);
    Fragment w[2]{};
    OUTCORE_UNROLL(18)
    for (int e = 0; e < fragments; ++e) {
      const double* const at = v + Index{e} * height;
      const Fragment left{{at[0], at[4], at[8 * stride], at[8 * stride + 4]}};
      w[0] = multiply_add(left, z_[e].x[0], z_[e].x[1], w[0]);
      w[1] = multiply_add(left, z_[e].x[2], z_[e].x[3], w[1]);
    }
    OUTCORE_UNROLL(8)
    for (int e = 0; e < 8; ++e)
      shared_.projections[warp_][g_ + e / 2 % 2 * 8][e / 4 * 8 + 2 * t_ + e % 2] = w[e / 4].x[e % 4];
  }

  /// Returns eight columns of Wᵀ, summed over the parts.
  [[nodiscard]] __device__ Fragment projection(int first) const {
    Fragment w{};
    OUTCORE_UNROLL(4)
    for (int e = 0; e < 4; ++e) {
      const auto share = [&](int warp) {
        return shared_.projections[warp][first + t_ + e % 2 * 4][g_ + e / 2 * 8];
      };
      w.x[e] = parts == 1 ? share(warp_) : share(warp_) + share(warp_ ^ 1);
    }
    return w;
  }

  /// Sets Zᵀ −= Wᵀ Tᵀ Vᵀ, and shifts it down by two fragments.
  __device__ void update(Factors<b>& factors) {
    const auto times_triangle = [&](int from, int to, const Fragment& sum) {
      const double* const row = &factors.triangle(to + g_, from + t_);
      return multiply_add(projection(from), row[0], row[4], sum);
    };
    const Fragment y[2] = {times_triangle(8, 0, times_triangle(0, 0, {})), times_triangle(8, 8, {})};
    const double* const v = &factors.v(offset_ + g_ / 2 + g_ % 2 * 4, 2 * t_);
    OUTCORE_UNROLL(18)
    for (int e = fragments - 1; e >= 0; --e) {
      const double* const at = v + Index{e} * height;
      const Fragment z =
          multiply_add(y[1], at[8 * stride], at[9 * stride], multiply_add(y[0], at[0], at[stride], z_[e]));
      if (e + 2 < fragments) {
        z_[e + 2] = z;
      } else if (part_ == parts - 1) {
        columns_.store(row_ + (e + 2) * height, z);
      } else {
        shared_.entering[e + 2 - fragments].send(z);
      }
    }
  }

  Shared<b>& shared_;
  Columns columns_;
  Fragment z_[fragments];
  int row_ = 0;  // This is the row of z_[0].
  int warp_ = threadIdx.x / warp_size;
  int g_ = threadIdx.x % warp_size / 4;
  int t_ = threadIdx.x % 4;
  int part_ = parts == 1 ? 0 : warp_ % parts;
  int offset_ = part_ * fragments * height;
};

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
template <int b>
__global__ void __launch_bounds__(threads)
    reflect_blocks_kernel(Block<double> v, Block<double> top, Block<double> bottom, int blocks_across,
                          Workspace* workspace) {
  auto& shared = large_shared<Shared<b>>();
  if (threadIdx.x == 0) shared.ticket = atomicAdd(&workspace->next_ticket, 1);
  for (Factors<b>& buffer : shared.factors) buffer.clear();
  __syncthreads();

  const int depth = shared.ticket / blocks_across;
  const int steps = static_cast<int>(v.cols) / sweeps;
  int* const own_steps = &workspace->steps[shared.ticket];
  Follower follower(own_steps, depth > 0 ? own_steps - blocks_across : nullptr);
  const int first_column = shared.ticket % blocks_across * Window<b>::columns +
                           threadIdx.x / warp_size / Window<b>::parts * columns_per_warp;
  Part<b> part(shared, {top, bottom, first_column});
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
  __syncthreads();
  for (int step = 0; step < steps; ++step) {
    if (step + 1 < steps) start_loading(step + 1);
    part.step(shared.factors[step & 1], step + 1 == steps, [&] {
      if (step + 3 <= steps) follower.await(step + 3);
    });
    follower.report(step + 1);
  }
  part.store();
}

template <int b>
bool launch_for(Queue queue, TileView v, TileView top, TileView bottom) {
  const Index depths = v.rows / b;
  const Index across = blocks_for(top.cols, Window<b>::columns);
  if (depths * across > most_blocks || !can_run(queue, reflect_blocks_kernel<b>, sizeof(Shared<b>)))
    return false;
  auto* const workspace = reinterpret_cast<Workspace*>(queue.workspace);
  launch(queue, depths * (v.cols / sweeps), sweeps * sweeps, prepare_kernel, b, block_of<double>(v),
         static_cast<int>(depths * across), workspace);
  launch<sizeof(Shared<b>)>(queue, depths * across, threads, reflect_blocks_kernel<b>, block_of<double>(v),
                            block_of<double>(top), block_of<double>(bottom), static_cast<int>(across),
                            workspace);
  return true;
}

}  // namespace

bool reflect_in_blocks(Queue queue, Index b, TileView v, TileView top, TileView bottom) {
  return gpu_reflects_in_blocks(v.dtype, b) &&
         (b == 128 ? launch_for<128> : launch_for<256>)(queue, v, top, bottom);
}

}  // namespace outcore::cuda::own
