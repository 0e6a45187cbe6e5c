// A block of threads factors one panel, in rounds. In each round a warp takes one column, with its rows dealt
// out to the lanes, and applies the earlier reflectors to it as they appear in V.

#include "kernels/cuda/own/common.hpp"
#include "kernels/portable/panels.hpp"
#include "kernels/portable/reflector.hpp"

namespace outcore::cuda::own {
namespace {

constexpr int most_warps = 16;
/// A lane loads this many entries before it uses any, so that their latencies overlap.
constexpr int run_length = 16;

/// A warp works on this column of V. With `held` > 0, each lane keeps up to that many rows in its registers.
template <class T, int held>
class Column {
 public:
  __device__ Column(T* stored, int rows) : stored_(stored), rows_(rows) {
    OUTCORE_UNROLL(32)
    for (int e = 0; e < held; ++e) entries_[e] = row(e) < rows_ ? stored_[row(e)] : T{};
  }

  /// Calls body(i, entry, other[i]) for this lane's rows. It may change the entry if `changes` is set.
  template <bool changes, class Body>
  __device__ void for_each(const T* other, Body body) {
    const int count = held > 0 ? held : (rows_ + warp_size - 1) / warp_size;
    OUTCORE_UNROLL(2)
    for (int first = 0; first < count; first += run_length) {
      T others[run_length];
      OUTCORE_UNROLL(16)
      for (int e = 0; e < run_length; ++e) {
        const int i = row(first + e);
        others[e] = other != nullptr && i < rows_ ? other[i] : T{};
        if (held == 0) entries_[e] = i < rows_ ? stored_[i] : T{};
      }
      OUTCORE_UNROLL(16)
      for (int e = 0; e < run_length; ++e) {
        const int i = row(first + e);
        body(i, entries_[held > 0 ? first + e : e], others[e]);
        if (held == 0 && changes && i < rows_) stored_[i] = entries_[e];
      }
    }
  }

  /// Returns vᴴ times the column.
  __device__ T product_with(const T* v) {
    T sums[2] = {};
    int turn = 0;
    for_each<false>(v, [&](int /*i*/, T& entry, T other) { sums[turn++ % 2] += conj(other) * entry; });
    return warp_sum(sums[0] + sums[1]);
  }

  __device__ void reflect(const T* v) {
    const T product = product_with(v);
    for_each<true>(v, [&](int /*i*/, T& entry, T other) { entry -= other * product; });
  }

  /// Gives the entries above the diagonal to R, and makes the rest a reflector.
  __device__ void finish(const Panel<T>& panel, int j) {
    double tail = 0;
    T head{};
    for_each<false>(nullptr, [&](int i, T& entry, T /*none*/) {
      tail += i > j ? squared(entry) : 0;
      if (i == j) head = entry;
      if (i < j) panel.set(i, j, entry);
    });
    const auto reflector = Reflector<T>::of(convert<Wide<T>>(from_lane(j % warp_size, head)), warp_sum(tail));
    for_each<true>(nullptr, [&](int i, T& entry, T /*none*/) {
      entry = i < j ? T{} : reflector.entry(i - j, entry);
      if (held > 0 && i < rows_) stored_[i] = entry;
    });
    if (row(0) == 0) panel.set(j, j, convert<T>(reflector.beta));
  }

 private:
  [[nodiscard]] __device__ static int row(int e) {
    return e * warp_size + static_cast<int>(threadIdx.x % warp_size);
  }

  T* stored_;
  int rows_;
  T entries_[held > 0 ? held : run_length];
};

template <class T, int held>
class PanelFactorization {
 public:
  __device__ explicit PanelFactorization(Panel<T> panel) : panel_(panel) {}

  __device__ void run() const {
    gather();
    __syncthreads();
    for (int first = 0; first < cols_; first += warps_) factor_round(first);
    __syncthreads();
    for (int i = warp_; i < cols_; i += warps_) find_row_of_t(i);
    __syncthreads();
    for (int j = warp_; j < cols_; j += warps_) {
      for (int i = j + 1 + lane_; i < cols_; i += warp_size) panel_.t(i, j) = T{};
    }
  }

 private:
  /// Also leaves these rows of Vᴴ V below T's diagonal.
  __device__ void factor_round(int first) const {
    const int own = first + warp_;
    const bool has_column = own < cols_;
    Column<T, held> column(&panel_.v(0, has_column ? own : 0), has_column ? rows_ : 0);
    for (int j = 0; j < first + warps_ && j < cols_; ++j) {
      if (j == own) column.finish(panel_, j);
      if (j >= first) __syncthreads();
      if (j < own) column.reflect(&panel_.v(0, j));
    }
    for (int j = 0; j < own && has_column; ++j) {
      const T product = column.product_with(&panel_.v(0, j));
      if (lane_ == 0) panel_.t(own, j) = conj(product);
    }
  }

  /// Moves op(panel) to V. Neighbouring threads read neighbouring addresses.
  __device__ void gather() const {
    constexpr int gathered = 8;
    const int total = rows_ * cols_;
    const auto row = [&](int at) { return panel_.is_adjoint ? at / cols_ : at % rows_; };
    const auto col = [&](int at) { return panel_.is_adjoint ? at % cols_ : at / rows_; };
    const int threads = blockDim.x;
    for (int first = threadIdx.x; first < total; first += gathered * threads) {
      T entries[gathered];
      OUTCORE_UNROLL(8)
      for (int e = 0; e < gathered; ++e) {
        const int at = first + e * threads;
        entries[e] = at < total ? panel_.get(row(at), col(at)) : T{};
      }
      OUTCORE_UNROLL(8)
      for (int e = 0; e < gathered; ++e) {
        if (const int at = first + e * threads; at < total) {
          panel_.v(row(at), col(at)) = entries[e];
          panel_.set(row(at), col(at), T{});
        }
      }
    }
  }

  /// Solves x T⁻¹ = eᵢᵀ by substitution. T⁻ᴴ, without its unit diagonal, lies below T.
  __device__ void find_row_of_t(int i) const {
    constexpr int parts = PanelBatch::widest / warp_size;
    T x[parts];
    OUTCORE_UNROLL(4)
    for (int e = 0; e < parts; ++e) x[e] = make<T>(e * warp_size + lane_ == i ? 1.0 : 0.0);
    OUTCORE_UNROLL(4)
    for (int part = 0; part < parts; ++part) {
      const int top = part * warp_size;
      for (int k = top < i ? i : top; k < top + warp_size && k < cols_; ++k) {
        const T known = from_lane(k - top, x[part]);
        OUTCORE_UNROLL(4)
        for (int e = part; e < parts; ++e) {
          if (const int j = e * warp_size + lane_; j > k && j < cols_) x[e] -= known * conj(panel_.t(j, k));
        }
      }
      if (const int j = top + lane_; j >= i && j < cols_) panel_.t(i, j) = x[part];
    }
  }

  Panel<T> panel_;
  int rows_ = static_cast<int>(panel_.v.rows);
  int cols_ = static_cast<int>(panel_.v.cols);
  int lane_ = threadIdx.x % warp_size;
  int warp_ = threadIdx.x / warp_size;
  int warps_ = blockDim.x / warp_size;
};

template <class T, int held>
__global__ void __launch_bounds__(most_warps* warp_size) factor_panels_kernel(PanelBatch job) {
  PanelFactorization<T, held>(panel_of<T>(job, blockIdx.x)).run();
}

}  // namespace

void factor_panels(Queue queue, const PanelBatch& job) {
  const auto warps = static_cast<int>(std::min<Index>(job.v.first.cols, most_warps));
  const Index rows_per_lane = blocks_for(job.v.first.rows, warp_size);
  portable::dispatch(job.v.first.dtype, [&]<class T>(T) {
    constexpr int most_held = sizeof(T) == 16 ? run_length : 2 * run_length;
    auto* kernel = rows_per_lane <= run_length ? factor_panels_kernel<T, run_length>
                                               : factor_panels_kernel<T, most_held>;
    if (rows_per_lane > most_held) kernel = factor_panels_kernel<T, 0>;
    launch(queue, job.v.count, warps * warp_size, kernel, job);
  });
}

}  // namespace outcore::cuda::own
