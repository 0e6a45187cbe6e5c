#pragma once

#include "kernels/cuda/own/reflect_factors.hpp"

// The rows of Z on which a block of reflectors acts, as f64 fragments of Zᵀ in the warps' registers. A
// fragment has 16 real columns of Z, or the real parts of 8 complex ones followed by their imaginary parts.

namespace outcore::cuda::own::reflection {

inline constexpr int fragment_width = 16;

/// Two warps share a window that would not fit the registers of one.
template <class T, int b>
struct Window {
  static constexpr int parts = b > 128 ? 2 : 1;
  static constexpr int fragments = (b + sweeps) / height / parts;
  static constexpr int columns_per_warp = fragment_width / planes<T>;
  static constexpr int columns = warps / parts * columns_per_warp;  ///< A block of threads takes this many.
};

/// Returns c + a f. The lane gives the real parts f[0] and f[next], and the imaginary parts lie a plane
/// further.
template <class T>
__device__ Fragment add_product(const Fragment& a, const double* f, Index next, Index plane_size,
                                Fragment c) {
  c = multiply_add(a, f[0], f[next], c);
  if constexpr (!is_real<T>) {
    const Fragment times_i{{-a.x[2], -a.x[3], a.x[0], a.x[1]}};
    c = multiply_add(times_i, f[plane_size], f[plane_size + next], c);
  }
  return c;
}

/// Warps exchange fragments through these slots, of which each thread has one.
struct Mailboxes {
  double entries[4][threads];

  /// Sends the fragment to the other warp of the window.
  __device__ void send(const Fragment& fragment) {
    OUTCORE_UNROLL(4)
    for (int e = 0; e < 4; ++e) entries[e][threadIdx.x ^ warp_size] = fragment.x[e];
  }

  /// Call it after finish_copies(), if this thread's slots were loaded from a matrix of T.
  template <class T>
  __device__ void finish_loading() {
    widen<Real<T>, 4, threads>(&entries[0][threadIdx.x]);
  }

  [[nodiscard]] __device__ Fragment take() const {
    const unsigned own = threadIdx.x;
    return {{entries[0][own], entries[1][own], entries[2][own], entries[3][own]}};
  }
};

template <class T, int b>
struct Shared {
  Factors<T, b> factors[2];  ///< One is loaded while the other is used.
  double projections[warps][sweeps][fragment_width + 4];
  Mailboxes entering[2];
  int ticket;
};

/// Accesses a warp's columns of two stacked tiles. A fragment's columns 2t and 2t + 1 stand for rows t and t
/// + 4, so that four lanes fill a sector of memory. Whatever lies outside is neither read nor written.
template <class T>
class Columns {
 public:
  __device__ Columns(Block<T> top, Block<T> bottom, int first)
      : top_(top), bottom_(bottom), column_(first + threadIdx.x % warp_size / 4) {}

  [[nodiscard]] __device__ Fragment load(int row) const {
    Fragment z{};
    for_each(row, [&](int e, const T& entry) {
      const T value = entry;
      z.x[e] = re(value);
      if constexpr (!is_real<T>) z.x[e + 2] = im(value);
    });
    return z;
  }

  __device__ void start_loading(int row, Mailboxes& boxes) const {
    for_each(row, [&](int e, const T& entry) {
      OUTCORE_UNROLL(2)
      for (int plane = 0; plane < planes<T>; ++plane)
        start_copy(parts_of(&entry)[plane], arrival_in<Real<T>>(boxes.entries[e + 2 * plane][threadIdx.x]));
    });
  }

  __device__ void store(int row, const Fragment& z) const {
    for_each(row, [&](int e, T& entry) { entry = make<T>(z.x[e], z.x[e | 2]); });
  }

 private:
  template <class Body>
  __device__ void for_each(int row, Body body) const {
    const auto order = static_cast<int>(top_.rows);
    const Index ld = row < order ? top_.ld : bottom_.ld;
    T* const data = row < order ? top_.data : bottom_.data;
    const Index first = (row < order ? row : row - order) + threadIdx.x % 4 + column_ * ld;
    OUTCORE_UNROLL(4)
    for (int e = 0; e < 4 / planes<T>; ++e) {
      if (column_ + e / 2 * 8 < static_cast<int>(top_.cols))
        body(e, data[first + e % 2 * Index{4} + e / 2 * Index{8} * ld]);
    }
  }

  Block<T> top_;
  Block<T> bottom_;
  int column_;
};

/// One warp holds this part of the window.
template <class T, int b>
class Part {
 public:
  __device__ Part(Shared<T, b>& shared, Columns<T> columns) : shared_(shared), columns_(columns) {}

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
  __device__ void step(Factors<T, b>& factors, Factors<T, b>& next, bool is_last, Meanwhile meanwhile) {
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
    if (!is_last) next.finish_loading();
    OUTCORE_UNROLL(2)
    for (int e = 0; e < 2; ++e) {
      if (part_ == 0 && !is_last) shared_.entering[e].template finish_loading<T>();
    }
    __syncthreads();
    OUTCORE_UNROLL(2)
    for (int e = 0; e < 2; ++e) z_[e] = shared_.entering[e].take();
  }

 private:
  static constexpr int parts = Window<T, b>::parts;
  static constexpr int fragments = Window<T, b>::fragments;
  static constexpr Index stride = Factors<T, b>::stride;
  static constexpr Index plane_size = Factors<T, b>::plane_size;

  /// Computes this part's share of W = VᴴZ. A fragment of Zᵀ serves as the right factor without being moved.
  __device__ void project(Factors<T, b>& factors) const {
    const double* const v = &factors.v(offset_ + t_, g_);
    Fragment w[2 * planes<T>]{};  // Each plane of V meets each half of the columns.
    OUTCORE_UNROLL(18)
    for (int e = 0; e < fragments; ++e) {
      OUTCORE_UNROLL(2)
      for (int plane = 0; plane < planes<T>; ++plane) {
        const double* const at = v + Index{e} * height + plane * plane_size;
        const Fragment left{{at[0], at[4], at[8 * stride], at[8 * stride + 4]}};
        w[2 * plane] = multiply_add(left, z_[e].x[0], z_[e].x[1], w[2 * plane]);
        w[2 * plane + 1] = multiply_add(left, z_[e].x[2], z_[e].x[3], w[2 * plane + 1]);
      }
    }
    if constexpr (!is_real<T>) {
      // Re W = Re Vᵀ Re Z + Im Vᵀ Im Z, and Im W = Re Vᵀ Im Z − Im Vᵀ Re Z.
      OUTCORE_UNROLL(4)
      for (int e = 0; e < 4; ++e) {
        w[0].x[e] += w[3].x[e];
        w[1].x[e] -= w[2].x[e];
      }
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
  __device__ void update(Factors<T, b>& factors) {
    const auto times_triangle = [&](int from, int to, const Fragment& sum) {
      const double* const row = &factors.triangle(to + g_, from + t_);
      return add_product<T>(projection(from), row, 4, Triangle<T>::plane_size, sum);
    };
    const Fragment y[2] = {times_triangle(8, 0, times_triangle(0, 0, {})), times_triangle(8, 8, {})};
    const double* const v = &factors.v(offset_ + g_ / 2 + g_ % 2 * 4, 2 * t_);
    OUTCORE_UNROLL(18)
    for (int e = fragments - 1; e >= 0; --e) {
      const double* const at = v + Index{e} * height;
      const Fragment half_done = add_product<T>(y[0], at, stride, plane_size, z_[e]);
      const Fragment z = add_product<T>(y[1], at + 8 * stride, stride, plane_size, half_done);
      if (e + 2 < fragments) {
        z_[e + 2] = z;
      } else if (part_ == parts - 1) {
        columns_.store(row_ + (e + 2) * height, z);
      } else {
        shared_.entering[e + 2 - fragments].send(z);
      }
    }
  }

  Shared<T, b>& shared_;
  Columns<T> columns_;
  Fragment z_[fragments];
  int row_ = 0;  // This is the row of z_[0].
  int warp_ = threadIdx.x / warp_size;
  int g_ = threadIdx.x % warp_size / 4;
  int t_ = threadIdx.x % 4;
  int part_ = parts == 1 ? 0 : warp_ % parts;
  int offset_ = part_ * fragments * height;
};

}  // namespace outcore::cuda::own::reflection
