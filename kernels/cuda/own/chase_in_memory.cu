// This chase is for bands whose blocks do not fit in the registers. A step passes over them several times.

#include "kernels/cuda/own/sweeps.hpp"

namespace outcore::cuda::own {
namespace {

constexpr int most_threads = 1024;

template <class T>
struct Shared {
  T previous[widest_band];
  T v[widest_band];
  T y[widest_band];
  T partial[most_threads];
};

/// Does one step of a sweep, on m rows. Several threads share each row, and a warp shares each column.
template <class T>
class Step {
 public:
  __device__ Step(Shared<T>& shared, int b, int m, int ld) : s_(shared), b_(b), m_(m), ld_(ld) {}

  /// Applies the previous reflector to `bulge` from the right, then a new one, v, to clear its first column.
  __device__ void clear_bulge(T* bulge, bool is_first) {
    multiply_rows(bulge, is_first ? 0 : b_, s_.previous);
    __syncthreads();
    if (thread_ < m_) {
      s_.y[thread_] = row_total();
      s_.v[thread_] = is_first ? bulge[thread_] : bulge[thread_] - s_.y[thread_] * conj(s_.previous[0]);
    }
    __syncthreads();

    double tail = 0;
    for (int i = 1 + lane_; i < m_; i += warp_size) tail += squared(s_.v[i]);
    const auto reflector = Reflector<T>::of(convert<Wide<T>>(s_.v[0]), warp_sum(tail));
    __syncthreads();
    if (thread_ < m_) {
      s_.v[thread_] = reflector.entry(thread_, s_.v[thread_]);
      bulge[thread_] = thread_ == 0 ? convert<T>(reflector.beta) : T{};
    }
    __syncthreads();

    for (int j = 1 + warp_; j < b_ && !is_first; j += warps_) {
      T* const column = bulge + j * ld_;
      const T right = conj(s_.previous[j]);
      T product{};
      OUTCORE_UNROLL(4)
      for (int i = lane_; i < m_; i += warp_size) product += conj(s_.v[i]) * (column[i] - s_.y[i] * right);
      product = warp_sum(product);
      OUTCORE_UNROLL(4)
      for (int i = lane_; i < m_; i += warp_size) column[i] -= s_.y[i] * right + s_.v[i] * product;
    }
  }

  /// Sets D ← H D H = D − v yᴴ − (y − (vᴴ y) v) vᴴ, with y = D v.
  __device__ void reflect_both_sides(T* d) {
    multiply_rows(d, row_, s_.v);
    __syncthreads();
    for (int j = warp_; j < m_; j += warps_) {
      T product{};
      OUTCORE_UNROLL(4)
      for (int i = j + 1 + lane_; i < m_; i += warp_size) product += conj(d[i + j * ld_]) * s_.v[i];
      product = warp_sum(product);
      if (lane_ == 0) s_.y[j] = product + s_.v[j] * re(d[j + j * ld_]);
    }
    __syncthreads();
    if (thread_ < m_) {
      s_.y[thread_] += row_total();
      s_.previous[thread_] = s_.v[thread_];
    }
    __syncthreads();

    Real<T> overlap = 0;
    for (int i = lane_; i < m_; i += warp_size) overlap += re(conj(s_.v[i]) * s_.y[i]);
    overlap = warp_sum(overlap);
    if (row_ >= m_) return;
    const T v = s_.v[row_];
    const T y = s_.y[row_] - v * overlap;
    OUTCORE_UNROLL(4)
    for (int j = group_; j <= row_; j += groups_) d[row_ + j * ld_] -= v * conj(s_.y[j]) + y * conj(s_.v[j]);
  }

 private:
  /// Computes this thread's part of Σ_{j<end} a(row, j) x(j). clang-tidy cannot see that thread_ ≥ 0.
  __device__ void multiply_rows(const T* a, int end, const T* x) {
    T sum{};
    if (row_ < m_) {
      OUTCORE_UNROLL(8)
      for (int j = group_; j < end; j += groups_) sum += a[row_ + j * ld_] * x[j];  // NOLINT(*ArrayBound)
    }
    s_.partial[thread_] = sum;
  }

  [[nodiscard]] __device__ T row_total() const {
    T sum{};
    for (int group = 0; group < groups_; ++group) sum += s_.partial[group * b_ + thread_];
    return sum;
  }

  Shared<T>& s_;
  int b_;
  int m_;
  int ld_;
  int thread_ = threadIdx.x;
  int row_ = thread_ % b_;
  int group_ = thread_ / b_;
  int groups_ = blockDim.x / b_;
  int lane_ = thread_ % warp_size;
  int warp_ = thread_ / warp_size;
  int warps_ = blockDim.x / warp_size;
};

template <class T>
__global__ void __launch_bounds__(most_threads) chase_in_memory_kernel(Sweeps<T> sweeps) {
  __shared__ Shared<T> shared;
  sweeps.run([&](const Place& place) {
    Step<T> step(shared, sweeps.b, place.rows, static_cast<int>(sweeps.a.ld));
    step.clear_bulge(sweeps.bulge(place), place.depth == 0);
    sweeps.keep(shared.v, place, sweeps.left);
    step.reflect_both_sides(sweeps.diagonal(place));
  });
}

}  // namespace

void chase_in_memory(Queue queue, TileView band, SweepRange sweeps, TileView reflectors) {
  portable::dispatch(band.dtype, [&]<class T>(T) {
    const Sweeps<T> job{band_as_matrix<T>(band), static_cast<int>(band.rows / 2), sweeps,
                        block_of<T>(reflectors)};
    launch_sweeps(queue, most_threads, chase_in_memory_kernel<T>, job);
  });
}

}  // namespace outcore::cuda::own
