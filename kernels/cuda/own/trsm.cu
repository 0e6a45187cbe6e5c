// These kernels solve with a small triangle in one launch, where cuBLAS makes a dozen. Every side, op and
// part is a forward substitution T x = b, given the right strides. Each x stays in registers, while T's
// columns pass through shared memory.

#include "kernels/cuda/own/common.hpp"
#include "kernels/cuda/own/trsm.hpp"

namespace outcore::cuda::own {
namespace {

constexpr int threads = largest_trsm;
constexpr int warps = threads / warp_size;
constexpr int segments = largest_trsm / warp_size;
constexpr int few_vectors = 32;

template <class T>
constexpr int vectors_per_warp = sizeof(T) == 16 ? 2 : 4;
template <class T>
constexpr int panel_width = sizeof(T) == 16 ? 8 : 16;

/// The number is scaled first, since the square of a complex number's modulus may be out of range.
template <class T>
__device__ T reciprocal(T d) {
  if constexpr (is_real<T>) {
    return 1 / d;
  } else {
    const Real<T> size = largest_part(d);
    const T unit{d.re / size, d.im / size};
    return conj(unit) * (1 / (unit.re * unit.re + unit.im * unit.im) / size);
  }
}

/// The reciprocal of a subnormal pivot would overflow, so its equation is first multiplied by this factor.
template <class T>
__device__ float lift_for(T pivot) {
  constexpr bool is_single = sizeof(Real<T>) == sizeof(float);
  constexpr auto least_normal = static_cast<Real<T>>(is_single ? 0x1p-126 : 0x1p-1022);
  return largest_part(pivot) < least_normal ? float{subnormal_lift<T>} : 1;
}

/// Brings T's columns to shared memory a panel at a time, one panel ahead of their use. They have zeros from
/// the diagonal up, and past the order.
template <class T>
class Panels {
 public:
  static constexpr int width = panel_width<T>;

  struct Shared {
    T entries[width][largest_trsm + 1];  // The extra entry avoids bank conflicts.
    T reciprocals[largest_trsm];
    float lifts[largest_trsm];
  };

  __device__ Panels(System<T> system, Shared& shared) : system_(system), shared_(shared) {
    const int i = threadIdx.x;
    const T pivot = i < system.order && !system.is_unit ? entry(i, i) : make<T>(1.0);
    fetch(0);
    shared.lifts[i] = lift_for(pivot);
    shared.reciprocals[i] = reciprocal(lifted(i, pivot));
  }

  /// Multiplies an entry of equation i, on either side, by that equation's factor from lift_for().
  [[nodiscard]] __device__ T lifted(int i, T value) const { return value * Real<T>{shared_.lifts[i]}; }

  /// All threads of the block must call it, for each panel in turn.
  __device__ void take(int first) {
    __syncthreads();
    OUTCORE_UNROLL(16)
    for (int e = 0; e < width; ++e) shared_.entries[col_of(e)][row_of(e)] = lifted(row_of(e), next_[e]);
    __syncthreads();
    fetch(first + width);
  }

 private:
  [[nodiscard]] __device__ T entry(int i, int j) const {
    return system_.conjugates ? conj(system_.t(i, j)) : system_.t(i, j);
  }

  // Neighbouring threads read neighbouring addresses, whichever way T lies.
  [[nodiscard]] __device__ bool by_columns() const { return system_.t.down == 1 || system_.t.down == -1; }
  [[nodiscard]] __device__ int row_of(int e) const {
    return by_columns() ? threadIdx.x : (e * threads + threadIdx.x) / width;
  }
  [[nodiscard]] __device__ int col_of(int e) const { return by_columns() ? e : threadIdx.x % width; }

  __device__ void fetch(int first) {
    OUTCORE_UNROLL(16)
    for (int e = 0; e < width; ++e) {
      const int i = row_of(e);
      const int j = first + col_of(e);
      next_[e] = j < i && i < system_.order ? entry(i, j) : T{};
    }
  }

  System<T> system_;
  Shared& shared_;
  T next_[width];
};

/// A warp takes a few vectors, with entry i in lane i mod 32.
template <class T>
__global__ void __launch_bounds__(threads) trsm_kernel(System<T> system) {
  constexpr int vectors = vectors_per_warp<T>;
  constexpr int width = panel_width<T>;
  __shared__ typename Panels<T>::Shared shared;
  const int lane = threadIdx.x % warp_size;
  const Index first = (Index{blockIdx.x} * warps + threadIdx.x / warp_size) * vectors;
  const auto has = [&](int s, int v) {
    return s * warp_size + lane < system.order && first + v < system.vectors;
  };
  Panels<T> panels(system, shared);

  T x[segments][vectors];
  OUTCORE_UNROLL(32)
  for (int at = 0; at < segments * vectors; ++at) {
    const int s = at / vectors;
    x[s][at % vectors] = has(s, at % vectors) ? system.x(s * warp_size + lane, first + at % vectors) : T{};
  }
  __syncthreads();
  OUTCORE_UNROLL(32)
  for (int at = 0; at < segments * vectors; ++at) {
    const int s = at / vectors;
    x[s][at % vectors] = panels.lifted(s * warp_size + lane, x[s][at % vectors]);
  }

  // NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): offsets in shared memory fit an int
  OUTCORE_UNROLL(8)
  for (int s = 0; s < segments; ++s) {
    for (int j = s * warp_size; j < (s + 1) * warp_size && j < system.order; ++j) {
      if (j % width == 0) panels.take(j);
      const T* const column = shared.entries[j % width] + lane;
      OUTCORE_UNROLL(4)
      for (int v = 0; v < vectors; ++v) {
        const T solved = from_lane(j % warp_size, x[s][v]) * shared.reciprocals[j];
        // A zero times an Inf would spoil the entries that are done, and hide where the overflow began.
        if (lane > j % warp_size) x[s][v] -= column[s * warp_size] * solved;
        if (lane == j % warp_size) x[s][v] = solved;
        OUTCORE_UNROLL(7)
        for (int below = s + 1; below < segments; ++below) x[below][v] -= column[below * warp_size] * solved;
      }
    }
  }
  // NOLINTEND(bugprone-implicit-widening-of-multiplication-result)

  OUTCORE_UNROLL(32)
  for (int at = 0; at < segments * vectors; ++at) {
    const int s = at / vectors;
    if (has(s, at % vectors)) system.x(s * warp_size + lane, first + at % vectors) = x[s][at % vectors];
  }
}

/// A block takes one vector, with an entry in each thread. That does the same arithmetic in less time, as
/// long as the vectors are too few to fill the GPU.
template <class T>
__global__ void __launch_bounds__(threads) narrow_trsm_kernel(System<T> system) {
  constexpr int width = panel_width<T>;
  __shared__ typename Panels<T>::Shared shared;
  __shared__ T solved[width];
  const int i = threadIdx.x;
  Panels<T> panels(system, shared);
  T x = panels.lifted(i, i < system.order ? system.x(i, blockIdx.x) : T{});

  OUTCORE_UNROLL(1)
  for (int left = 0; left < system.order; left += width) {
    panels.take(left);
    if (i / warp_size == left / warp_size) {
      OUTCORE_UNROLL(16)
      for (int j = 0; j < width; ++j) {
        const T entry = from_lane((left + j) % warp_size, x) * shared.reciprocals[left + j];
        const T rest = x - shared.entries[j][i] * entry;
        if (i >= left + j) x = i == left + j ? entry : rest;
      }
      if (i >= left && i < left + width) solved[i - left] = x;
    }
    __syncthreads();
    if (i / warp_size <= left / warp_size) continue;
    OUTCORE_UNROLL(16)
    for (int j = 0; j < width; ++j) x -= shared.entries[j][i] * solved[j];
  }
  if (i < system.order) system.x(i, blockIdx.x) = x;
}

}  // namespace

// On the right, X op(L) = B is op(L)ᵀ Xᵀ = Bᵀ. An upper T is a lower one, read from its far corner.
void trsm(Queue queue, Side side, Op op, TileView l, TileView b, Part part) {
  if (b.empty()) return;
  const bool left = side == Side::left;
  const bool transposes = left == (op != Op::none);
  portable::dispatch(b.dtype, [&]<class T>(T) {
    Strided<T> t{l.as<T>(), transposes ? l.ld : 1, transposes ? 1 : l.ld};
    Strided<T> x{b.as<T>(), left ? 1 : b.ld, left ? b.ld : 1};
    if (transposes != (part == Part::upper)) {
      t = {t.data + (l.rows - 1) * (l.ld + 1), -t.down, -t.across};
      x = {x.data + (l.rows - 1) * x.down, -x.down, x.across};
    }
    const System<T> system{
        t, x, static_cast<int>(l.rows), left ? b.cols : b.rows, op == Op::adjoint, part == Part::unit_lower};
    if (system.vectors <= few_vectors)
      return launch(queue, system.vectors, threads, narrow_trsm_kernel<T>, system);
    launch(queue, blocks_for(system.vectors, warps * vectors_per_warp<T>), threads, trsm_kernel<T>, system);
  });
}

}  // namespace outcore::cuda::own
