// A step of the chase reads its two blocks of the band once, reflects them in registers, and writes them
// once.

#include "kernels/cuda/own/sweeps.hpp"

namespace outcore::cuda::own {
namespace {

constexpr int columns_per_warp = 8;
[[maybe_unused]] constexpr int most_threads = 512;

template <class T, int order>
struct Shared {
  static constexpr int warps = order / columns_per_warp;

  T partial[warps + 1][order];  ///< These are the terms of a product with a vector.
  T total[order];
  T vectors[2][order];
};

/// Returns, in the lanes 4c to 4c + 3, the sum of terms[c] over the warp. Each exchange halves the terms.
template <class T>
__device__ T sum_columns(T (&terms)[columns_per_warp]) {
  const int lane = threadIdx.x % warp_size;
  OUTCORE_UNROLL(7)
  for (int exchange = 0; exchange < columns_per_warp - 1; ++exchange) {
    const int half = exchange < 4 ? 4 : 2 - exchange / 6;
    const int c = exchange % half;
    const bool keeps_upper = (lane & 4 * half) != 0;
    const T kept = keeps_upper ? terms[c + half] : terms[c];
    terms[c] = kept + from_lane(lane ^ 4 * half, keeps_upper ? terms[c] : terms[c + half]);
  }
  const T sum = terms[0] + from_lane(lane ^ 2, terms[0]);
  return sum + from_lane(lane ^ 1, sum);
}

/// A square block in the registers of a block of threads, padded with zeros to `order`. The rows are dealt
/// out to the lanes, and the columns to the warps. A Hermitian block holds its lower triangle only.
template <class T, int order, bool is_hermitian = false>
class Square {
 public:
  __device__ Square(Shared<T, order>& shared, T* corner, int ld, int rows, int cols)
      : s_(shared), first_(corner + (lane_ + Index{warp_} * ld)), ld_(ld), rows_(rows), cols_(cols) {}

  __device__ void load() {
    for_each([&](int r, int c, T& entry) { entry = has(r, c) ? stored(r, c) : T{}; });
  }

  __device__ void store() {
    for_each([&](int r, int c, T& entry) {
      if (has(r, c)) stored(r, c) = entry;
    });
  }

  /// Sets A ← A (I − v vᴴ).
  __device__ void reflect_columns(const T* v) {
    multiply(v);
    add_partial_sums(warps);
    for_each([&](int r, int c, T& entry) { entry -= s_.total[row(r)] * conj(v[col(c)]); });
  }

  /// Sets A ← (I − v vᴴ) A in the columns from `first` on.
  __device__ void reflect_rows(const T* v, int first) {
    T products[columns_per_warp] = {};
    for_each([&](int r, int c, T& entry) { products[c] += conj(v[row(r)]) * entry; });
    const T sum = sum_columns(products);
    OUTCORE_UNROLL(8)
    for (int c = 0; c < columns_per_warp; ++c) products[c] = from_lane(4 * c, sum);
    if (warp_ < first) products[0] = T{};
    for_each([&](int r, int c, T& entry) { entry -= v[row(r)] * products[c]; });
  }

  /// Sets A ← H A, for the reflector H = I − v vᴴ that clears the first column.
  __device__ void clear_first_column(T* v) {
    if (warp_ == 0) {
      const T beta = make_reflector([&](int r) { return entries_[r][0]; }, v);
      OUTCORE_UNROLL(4)
      for (int r = 0; r < rows_per_lane; ++r) entries_[r][0] = row(r) == 0 ? beta : T{};
    }
    __syncthreads();
    reflect_rows(v, 1);
  }

  /// Sets A ← A H, for the reflector H = I − v vᴴ that clears the first row.
  __device__ void clear_first_row(T* v) {
    OUTCORE_UNROLL(8)
    for (int c = 0; c < columns_per_warp; ++c) {
      if (lane_ == 0) s_.total[col(c)] = conj(entries_[0][c]);
    }
    __syncthreads();
    const T beta = warp_ == 0 ? make_reflector([&](int r) { return s_.total[row(r)]; }, v) : T{};
    __syncthreads();
    reflect_columns(v);
    OUTCORE_UNROLL(8)
    for (int c = 0; c < columns_per_warp; ++c) {
      if (lane_ == 0) entries_[0][c] = c == 0 ? conj(beta) : T{};
    }
  }

  /// Sets A ← H A H = A − v yᴴ − (y − (vᴴ y) v) vᴴ, with y = A v. With its diagonal halved, the lower
  /// triangle L gives y = L v + Lᴴ v.
  __device__ void reflect_both_sides(const T* v) {
    T products[columns_per_warp] = {};
    for_each([&](int r, int c, T& entry) {
      if (row(r) == col(c)) entry = entry * Real<T>{0.5};
      products[c] += conj(entry) * v[row(r)];
    });
    const T sum = sum_columns(products);
    if (lane_ % 4 == 0) s_.partial[warps][col(lane_ / 4)] = sum;
    multiply(v);
    add_partial_sums(warps + 1);

    const T* const y = s_.total;
    Real<T> overlap = 0;
    OUTCORE_UNROLL(4)
    for (int r = 0; r < rows_per_lane; ++r) overlap += re(conj(v[row(r)]) * y[row(r)]);
    overlap = warp_sum(overlap);
    for_each([&](int r, int c, T& entry) {
      if (row(r) == col(c)) entry += conj(entry);
      entry -= v[row(r)] * conj(y[col(c)]) + (y[row(r)] - v[row(r)] * overlap) * conj(v[col(c)]);
    });
  }

 private:
  static constexpr int rows_per_lane = order / warp_size;
  static constexpr int warps = Shared<T, order>::warps;

  [[nodiscard]] __device__ int row(int r) const { return r * warp_size + lane_; }
  [[nodiscard]] __device__ int col(int c) const { return c * warps + warp_; }
  [[nodiscard]] __device__ bool has(int r, int c) const {
    return row(r) < rows_ && col(c) < cols_ && (!is_hermitian || row(r) >= col(c));
  }
  [[nodiscard]] __device__ T& stored(int r, int c) const {
    const int offset = r * warp_size + c * warps * ld_;
    return first_[offset];
  }

  /// Calls body(r, c, entry) for this thread's entries, but for those that lie above the diagonal in all
  /// threads.
  template <class Body>
  __device__ void for_each(Body body) {
    OUTCORE_UNROLL(32)
    for (int at = 0; at < rows_per_lane * columns_per_warp; ++at) {
      const int r = at % rows_per_lane;
      const int c = at / rows_per_lane;
      if (!is_hermitian || c * warps < (r + 1) * warp_size) body(r, c, entries_[r][c]);
    }
  }

  /// Leaves this warp's term of A v.
  __device__ void multiply(const T* v) {
    T sums[rows_per_lane] = {};
    for_each([&](int r, int c, T& entry) { sums[r] += entry * v[col(c)]; });
    OUTCORE_UNROLL(4)
    for (int r = 0; r < rows_per_lane; ++r) s_.partial[warp_][row(r)] = sums[r];
  }

  __device__ void add_partial_sums(int count) {
    __syncthreads();
    if (const int i = threadIdx.x; i < order) {
      T sums[2] = {};
      OUTCORE_UNROLL(17)
      for (int term = 0; term < count; ++term) sums[term % 2] += s_.partial[term][i];
      s_.total[i] = sums[0] + sums[1];
    }
    __syncthreads();
  }

  /// One warp makes v from the vector whose entry row(r) is x(r). Returns β.
  template <class Vector>
  __device__ T make_reflector(Vector x, T* v) const {
    double tail = 0;
    OUTCORE_UNROLL(4)
    for (int r = 0; r < rows_per_lane; ++r) tail += row(r) > 0 ? squared(x(r)) : 0;
    const auto head = convert<Wide<T>>(from_lane(0, x(0)));
    const auto reflector = Reflector<T>::of(head, warp_sum(tail));
    OUTCORE_UNROLL(4)
    // NOLINTNEXTLINE(*ArrayBound): clang-tidy cannot see that a lane is below the size of a warp
    for (int r = 0; r < rows_per_lane; ++r) v[row(r)] = reflector.entry(row(r), x(r));
    return convert<T>(reflector.beta);
  }

  int lane_ = threadIdx.x % warp_size;
  int warp_ = threadIdx.x / warp_size;
  Shared<T, order>& s_;
  T* first_;
  int ld_;
  int rows_;
  int cols_;
  T entries_[rows_per_lane][columns_per_warp];
};

template <class T, int order, bool is_hermitian>
__global__ void __launch_bounds__(most_threads) chase_kernel(Sweeps<T> sweeps) {
  constexpr bool fits_both_blocks = order * sizeof(T) <= 512;
  __shared__ Shared<T, order> shared;
  const auto ld = static_cast<int>(sweeps.a.ld);
  sweeps.run([&](const Place& place) {
    // A Hermitian band's reflector from the left is also the next step's from the right.
    const int turn = is_hermitian ? place.depth % 2 : 0;
    T* const left = shared.vectors[turn];
    T* const right = shared.vectors[1 - turn];
    Square<T, order> bulge(shared, sweeps.bulge(place), ld, place.rows, sweeps.bulge_width(place));
    Square<T, order, is_hermitian> diagonal(shared, sweeps.diagonal(place), ld, place.rows, place.rows);

    bulge.load();
    if (fits_both_blocks) diagonal.load();
    if (place.depth > 0) bulge.reflect_columns(right);
    bulge.clear_first_column(left);
    bulge.store();
    if (!fits_both_blocks) diagonal.load();
    sweeps.keep(left, place, sweeps.left);
    if constexpr (is_hermitian) {
      diagonal.reflect_both_sides(left);
    } else {
      diagonal.reflect_rows(left, 0);
      diagonal.clear_first_row(right);
      sweeps.keep(right, place, sweeps.right);
    }
    diagonal.store();
  });
}

/// Takes the smallest kernel that holds the band's blocks.
template <bool is_hermitian, int order = warp_size, class T>
void launch_chase(Queue queue, const Sweeps<T>& sweeps) {
  if constexpr (order < widest_fast_band(sizeof(T) == 16 ? DType::c128 : DType::f64)) {
    if (sweeps.b > order) return launch_chase<is_hermitian, 2 * order>(queue, sweeps);
  }
  launch_sweeps(queue, Shared<T, order>::warps * warp_size, chase_kernel<T, order, is_hermitian>, sweeps);
}

}  // namespace

void chase(Queue queue, TileView band, SweepRange sweeps, TileView reflectors) {
  const auto b = static_cast<int>(band.rows / 2);
  if (b > widest_fast_band(band.dtype)) return chase_in_memory(queue, band, sweeps, reflectors);
  portable::dispatch(band.dtype, [&]<class T>(T) {
    launch_chase<true>(queue, Sweeps<T>{band_as_matrix<T>(band), b, sweeps, block_of<T>(reflectors)});
  });
}

void chase_to_bidiagonal(Queue queue, TileView band, SweepRange sweeps, TileView left, TileView right) {
  const auto b = static_cast<int>(band.rows / 3);
  portable::dispatch(band.dtype, [&]<class T>(T) {
    launch_chase<false>(
        queue, Sweeps<T>{band_as_matrix<T>(band, b), b, sweeps, block_of<T>(left), block_of<T>(right)});
  });
}

}  // namespace outcore::cuda::own
