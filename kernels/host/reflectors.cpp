#include <vector>

#include <algorithm>

#include "kernels/host/spectral.hpp"
#include "kernels/host/vectors.hpp"
#include "kernels/portable/panels.hpp"
#include "kernels/tile/vectorized.hpp"
#include "support/parallel.hpp"

namespace outcore::host {
namespace {

using namespace portable;

/// Sums part(first, count) over short runs that cover `length` entries, so the error does not grow with it.
template <class Sum, class Part>
OUTCORE_PORTABLE Sum sum_of_runs(Index length, Part part) {
  constexpr Index run = 256;
  CompensatedSum<Sum> sum;
  for (Index first = 0; first < length; first += run)
    sum.add(convert<Sum>(part(first, std::min(run, length - first))));
  return sum.total;
}

template <class T>
OUTCORE_PORTABLE double magnified_squares(const T* x, Index count) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (Index i = 0; i < count; ++i) sum += squared(convert<Wide<T>>(x[i]) * Reflector<T>::magnification);
  return sum;
}

template <class T>
OUTCORE_VECTORIZED void factor_columns(Block<T> a, Block<T> r) {
  for (Index j = 0; j < a.cols; ++j) {
    T* const v = &a(j, j);
    const Index length = a.rows - j;
    const auto tail = sum_of_runs<double>(length - 1, [v](Index first, Index count) OUTCORE_INLINED {
      return magnified_squares(v + 1 + first, count);
    });
    r(j, j) = make_reflector(Reflector<T>::of_magnified(convert<Wide<T>>(v[0]), tail), v, length);
    for (Index c = j + 1; c < a.cols; ++c) {
      T* const column = &a(j, c);
      const auto product =
          sum_of_runs<Wide<T>>(length, [v, column](Index first, Index count)
                                           OUTCORE_INLINED { return dot(v + first, column + first, count); });
      add_multiple(T{} - convert<T>(product), v, column, length);
      r(j, c) = a(j, c);
      a(j, c) = {};
    }
  }
}

template <class T>
OUTCORE_VECTORIZED void factor_panel(Panel<T> panel) {
  const Block<T> v = panel.v;
  const Block<T> t = panel.t;
  for (Index j = 0; j < v.cols; ++j) {
    for (Index i = 0; i < v.rows; ++i) v(i, j) = panel.get(i, j);
  }
  factor_columns(v, t);
  for (Index j = 0; j < v.cols; ++j) {
    for (Index i = 0; i < v.rows; ++i) panel.set(i, j, i <= j ? t(i, j) : T{});
    // Above its diagonal, column j of T is −T Vᴴ vⱼ.
    std::fill_n(&t(0, j), t.rows, T{});
    for (Index k = 0; k < j; ++k)
      add_multiple(T{} - dot(&v(0, k), &v(0, j), v.rows), &t(0, k), &t(0, j), k + 1);
    t(j, j) = make<T>(1.0);
  }
}

/// Holds one row of a few columns, real parts first. Each lane of a vector register then works on its own
/// column, and no sum runs across lanes.
template <class T>
struct alignas(64) Row {
  static constexpr Index width = 256 / sizeof(T);
  static constexpr Index length = 256 / sizeof(Real<T>);
  Real<T> parts[length] = {};

  [[nodiscard]] OUTCORE_PORTABLE T get(Index c) const {
    return make<T>(parts[c], parts[is_real<T> ? c : width + c]);
  }

  OUTCORE_PORTABLE void set(Index c, T value) {
    parts[c] = re(value);
    if constexpr (!is_real<T>) parts[width + c] = im(value);
  }

  OUTCORE_PORTABLE void add(T alpha, const Row& x) {
#pragma omp simd
    for (Index c = 0; c < length; ++c) parts[c] += x.parts[c] * re(alpha);
    if constexpr (!is_real<T>) {
#pragma omp simd
      for (Index c = 0; c < width; ++c) {
        parts[c] -= x.parts[width + c] * im(alpha);
        parts[width + c] += x.parts[c] * im(alpha);
      }
    }
  }
};

template <class T>
OUTCORE_VECTORIZED void reflect_rows(Index b, Block<T> v, Row<T>* rows) {
  for (Index s = v.cols - 1; s >= 0; --s) {
    for (Index first = 0; first < v.rows; first += b) {
      const T* const vector = &v(first, s);
      Row<T>* const window = rows + s + first;
      Row<T> products;
      for (Index i = 0; i < b; ++i) products.add(conj(vector[i]), window[i]);
      for (Index i = 0; i < b; ++i) window[i].add(T{} - vector[i], products);
    }
  }
}

template <class T>
void reflect_columns(Index b, Block<T> v, Block<T> top, Block<T> bottom) {
  std::vector<Row<T>> rows(2 * v.rows);
  for (Index first = 0; first < top.cols; first += Row<T>::width) {
    const auto for_each_entry = [&](auto visit) {
      for (Index c = 0; c < std::min(Row<T>::width, top.cols - first); ++c) {
        for (Index i = 0; i < v.rows; ++i) {
          visit(rows[i], c, top(i, first + c));
          visit(rows[v.rows + i], c, bottom(i, first + c));
        }
      }
    };
    for_each_entry([](Row<T>& row, Index c, T entry) { row.set(c, entry); });
    reflect_rows(b, v, rows.data());
    for_each_entry([](const Row<T>& row, Index c, T& entry) { entry = row.get(c); });
  }
}

}  // namespace

void householder(TileView a, TileView r) {
  portable::dispatch(a.dtype, [&]<class T>(T) { factor_columns(block_of<T>(a), block_of<T>(r)); });
}

void factor_panels(const PanelBatch& job) {
  portable::dispatch(job.v.first.dtype, [&]<class T>(T) {
    parallel_for(job.v.count, job.v.threads, [&](Index index) { factor_panel(panel_of<T>(job, index)); });
  });
}

void reflect(Index b, TileView v, TileView top, TileView bottom) {
  portable::dispatch(v.dtype, [&]<class T>(T) {
    reflect_columns(b, block_of<T>(v), block_of<T>(top), block_of<T>(bottom));
  });
}

}  // namespace outcore::host
