#pragma once

#include "kernels/cuda/own/fragment.hpp"

// The factors V and T of a block of reflectors, and their way into shared memory. There they are f64,
// whatever the type of the matrix.

namespace outcore::cuda::own::reflection {

inline constexpr int height = 8;  ///< A fragment has this many rows of Z.
inline constexpr int sweeps = 2 * height;
inline constexpr int warps = 4;  // Several such blocks share a processor, and hide each other's waits.
inline constexpr int threads = warps * warp_size;

/// The real and the imaginary parts of a matrix lie in separate planes.
template <class T>
inline constexpr int planes = is_real<T> ? 1 : 2;

template <class T>
__device__ const Real<T>* parts_of(const T* entries) {
  return reinterpret_cast<const Real<T>*>(entries);
}

/// A copy cannot convert, so a float arrives in half of its slot. Lanes 16 apart choose different halves, and
/// so different banks.
template <class R>
__device__ R& arrival_in(double& slot) {
  return reinterpret_cast<R*>(&slot)[std::is_same_v<R, float> ? threadIdx.x / (warp_size / 2) % 2 : 0];
}

/// Converts what this thread has copied into `count` slots, `step` apart. The copies must have finished.
template <class R, int count, Index step>
__device__ void widen(double* slots) {
  if constexpr (std::is_same_v<R, float>) {
    // All reads come first, since the compiler would not let one overtake a write.
    float arrived[count];
    OUTCORE_UNROLL(16)
    for (int e = 0; e < count; ++e) arrived[e] = arrival_in<R>(slots[e * step]);
    OUTCORE_UNROLL(16)
    for (int e = 0; e < count; ++e) slots[e * step] = arrived[e];
  }
}

/// Stores −T without its quarter of zeros.
template <class T>
struct Triangle {
  static constexpr int plane_size = 3 * height * height;
  static constexpr int size = planes<T> * plane_size;

  double entries[size];

  /// Returns the entry of the first plane.
  __device__ double& operator()(int row, int col) {
    return entries[((row / height + col / height) * height + row % height) * height + col % height];
  }

  __device__ void set(int row, int col, Wide<T> value) {
    double* const entry = &(*this)(row, col);
    entry[0] = re(value);
    if constexpr (!is_real<T>) entry[plane_size] = im(value);
  }
};

/// Holds V and −T in shared memory. Neither product with V meets a bank conflict in this layout.
template <class T, int b>
struct Factors {
  static constexpr int stride = b + sweeps + 4;
  /// The padding sends the two parts of a run of entries to different banks.
  static constexpr int plane_size = sweeps * stride + (is_real<T> ? 0 : 8);

  double entries[planes<T> * plane_size];
  Triangle<T> triangle;

  /// Returns the entry of the first plane.
  __device__ double& v(int row, int sweep) { return entries[sweep * stride + sweep / 4 % 2 * 2 + row]; }

  __device__ void clear() {
    for (int i = threadIdx.x; i < planes<T> * plane_size; i += threads) entries[i] = 0;
  }

  __device__ void start_loading(const T* vectors, Index ld, const Triangle<T>& from_triangle) {
    OUTCORE_UNROLL(2)
    for (int first = 0; first < sweeps; first += teams) {
      const int sweep = first + threadIdx.x / team;
      const Real<T>* const from = parts_of(vectors) + sweep * ld * planes<T> + member();
      double* const to = own_slots(sweep);
      OUTCORE_UNROLL(16)
      for (int row = 0; row < b; row += rows_per_turn)
        start_copy(from[row * Index{planes<T>}], arrival_in<Real<T>>(to[row]));
    }
    OUTCORE_UNROLL(3)
    for (int first = 0; first < Triangle<T>::size; first += threads) {
      const int e = first + threadIdx.x;
      if (e < Triangle<T>::size) start_copy(from_triangle.entries[e], triangle.entries[e]);
    }
  }

  /// Call it between finish_copies() and a barrier.
  __device__ void finish_loading() {
    OUTCORE_UNROLL(2)
    for (int first = 0; first < sweeps; first += teams)
      widen<Real<T>, b / rows_per_turn, rows_per_turn>(own_slots(first + threadIdx.x / team));
  }

 private:
  // A team of threads loads a vector, and its members take the real numbers in turn as they lie in memory.
  static constexpr int team = warp_size / 2;
  static constexpr int teams = threads / team;
  static constexpr int rows_per_turn = team / planes<T>;

  static __device__ int member() { return threadIdx.x % team; }

  __device__ double* own_slots(int sweep) {
    return &v(sweep + member() / planes<T>, sweep) + member() % planes<T> * Index{plane_size};
  }
};

}  // namespace outcore::cuda::own::reflection
