#include <array>
#include <atomic>
#include <optional>
#include <thread>
#include <vector>

#include "kernels/host/spectral.hpp"
#include "kernels/host/vectors.hpp"
#include "kernels/tile/vectorized.hpp"
#include "support/parallel.hpp"

namespace outcore::host {
namespace {

using namespace portable;

/// Does the steps of one sweep, which chases one bulge down the band.
template <class T>
class Sweep {
 public:
  /// `bulge` takes the last reflector from the right. A new one then clears its first column from the left.
  OUTCORE_VECTORIZED void clear_bulge(Block<T> bulge, bool is_first) {
    const Index m = bulge.rows;
    std::copy_n(v_.data(), bulge.cols, previous_.data());
    std::fill_n(y_.data(), m, T{});
    for (Index j = 0; j < bulge.cols && !is_first; ++j)
      add_multiple(previous_[j], &bulge(0, j), y_.data(), m);

    for (Index i = 0; i < m; ++i) v_[i] = bulge(i, 0) - y_[i] * conj(previous_[0]);
    std::fill_n(&bulge(0, 0), m, T{});
    bulge(0, 0) = turn_into_reflector(v_.data(), m);

    const T overlap = dot(v_.data(), y_.data(), m);
    for (Index j = 1; j < bulge.cols; ++j) {
      const T product = dot(v_.data(), &bulge(0, j), m) - overlap * conj(previous_[j]);
      subtract_two(conj(previous_[j]), y_.data(), product, v_.data(), &bulge(0, j), m);
    }
  }

  /// The square d takes the last reflector from the left. A new one then clears its first row from the right.
  OUTCORE_VECTORIZED void clear_first_row(Block<T> d) {
    const Index m = d.rows;
    std::copy_n(v_.data(), m, previous_.data());
    for (Index j = 0; j < m; ++j) {
      add_multiple(T{} - dot(previous_.data(), &d(0, j), m), previous_.data(), &d(0, j), m);
      v_[j] = conj(d(0, j));
    }
    const T beta = turn_into_reflector(v_.data(), m);
    std::fill_n(y_.data(), m, T{});
    for (Index j = 0; j < m; ++j) add_multiple(v_[j], &d(0, j), y_.data(), m);
    for (Index j = 0; j < m; ++j) {
      add_multiple(T{} - conj(v_[j]), y_.data(), &d(0, j), m);
      d(0, j) = j == 0 ? conj(beta) : T{};
    }
  }

  /// Copies the last reflector, of length m, to this place, unless `reflectors` is empty.
  void keep(Block<T> reflectors, Index row, Index col, Index m) const {
    if (reflectors.cols > 0) std::copy_n(v_.data(), m, &reflectors(row, col));
  }

  /// Sets D ← H D H = D − v yᴴ − y vᴴ, with y = D v − ½ (vᴴ D v) v.
  OUTCORE_VECTORIZED void reflect_both_sides(Block<T> d) {
    const Index m = d.rows;
    T* const v = v_.data();
    T* const y = y_.data();
    std::fill_n(y, m, T{});
    for (Index j = 0; j < m; ++j) {
      const T* const below = &d(j, j) + 1;
      y[j] += v[j] * re(d(j, j)) + dot(below, v + j + 1, m - j - 1);
      add_multiple(v[j], below, y + j + 1, m - j - 1);
    }
    add_multiple(make<T>(-re(dot(v, y, m)) / 2), v, y, m);
    for (Index j = 0; j < m; ++j) subtract_two(conj(y[j]), v + j, conj(v[j]), y + j, &d(j, j), m - j);
  }

 private:
  std::array<T, widest_band> previous_{};
  std::array<T, widest_band> v_{};
  std::array<T, widest_band> y_{};
};

// Sweeps start in order, and each waits only for the one before it, so any number of threads finishes.
// A band that is not Hermitian has reflectors on the `right` too.
template <class T>
void chase_bulges(Block<T> a, Index b, SweepRange sweeps, Block<T> left, std::optional<Block<T>> right) {
  struct alignas(64) Progress {
    std::atomic<int> steps = 0;
  };
  std::vector<Progress> progress(sweeps.count);
  const Index n = a.rows;
  const auto threads = static_cast<int>(std::min<Index>(sweeps.threads, (n - sweeps.first) / (3 * b) + 1));

  parallel_for(sweeps.count, threads, [&](Index index) {
    const Index s = sweeps.first + index;
    Sweep<T> sweep;
    int step = 0;
    for (Index row = s; s > 0 && row < n; row += b) {
      while (index > 0 && progress[index - 1].steps.load(std::memory_order_acquire) < progress_needed(step)) {
        std::this_thread::yield();
      }
      const Index m = std::min(b, n - row);
      const Index width = step == 0 ? 1 : b;
      const Block<T> diagonal{&a(row, row), m, m, a.ld};
      sweep.clear_bulge({&a(row, row - width), m, width, a.ld}, step == 0);
      sweep.keep(left, row - s, index, m);
      if (right) {
        sweep.clear_first_row(diagonal);
        sweep.keep(*right, row - s, index, m);
      } else {
        sweep.reflect_both_sides(diagonal);
      }
      progress[index].steps.store(++step, std::memory_order_release);
    }
    progress[index].steps.store(sweep_finished, std::memory_order_release);
  });
}

}  // namespace

void chase(TileView band, SweepRange sweeps, TileView reflectors) {
  portable::dispatch(band.dtype, [&]<class T>(T) {
    chase_bulges<T>(band_as_matrix<T>(band), band.rows / 2, sweeps, block_of<T>(reflectors), std::nullopt);
  });
}

void chase_to_bidiagonal(TileView band, SweepRange sweeps, TileView left, TileView right) {
  const Index b = band.rows / 3;
  portable::dispatch(band.dtype, [&]<class T>(T) {
    chase_bulges<T>(band_as_matrix<T>(band, b), b, sweeps, block_of<T>(left), block_of<T>(right));
  });
}

}  // namespace outcore::host
