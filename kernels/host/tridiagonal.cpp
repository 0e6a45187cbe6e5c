#include <array>

#include "kernels/host/spectral.hpp"
#include "kernels/portable/merge_table.hpp"
#include "kernels/portable/sturm.hpp"
#include "kernels/tile/vectorized.hpp"

namespace outcore::host {
namespace {

using namespace portable;

/// This many bisections run together, so that their divisions hide each other's latency.
constexpr Index searches = 32;
using Lanes = std::array<double, searches>;

OUTCORE_VECTORIZED Lanes count_up_to(Block<double> t, const Lanes& x) {
  Lanes counts{};
  Lanes pivots;
  pivots.fill(1);
  for (Index i = 0; i < t.rows; ++i) {
    const double diagonal = t(i, Tridiagonal::diagonal);
    const double coupling = t(i, Tridiagonal::coupling_squared);
#pragma omp simd
    for (Index s = 0; s < searches; ++s) {
      pivots[s] = next_pivot(pivots[s], diagonal, coupling, x[s]);
      counts[s] += pivots[s] < 0 ? 1.0 : 0.0;
    }
  }
  return counts;
}

}  // namespace

void bisect(TileView tridiagonal, Index first, DType precision, TileView values) {
  for (Index done = 0; done < values.rows; done += searches) {
    const Index count = std::min(searches, values.rows - done);
    std::array<Bisection, searches> bisections;
    for (int step = 0; step < Bisection::steps(precision); ++step) {
      Lanes guesses{};
      for (Index s = 0; s < count; ++s) guesses[s] = bisections[s].guess();
      const Lanes counts = count_up_to(block_of<double>(tridiagonal), guesses);
      for (Index s = 0; s < count; ++s)
        bisections[s].learn(counts[s] > static_cast<double>(first + done + s));
    }
    for (Index s = 0; s < count; ++s) values.at<double>(done + s, 0) = bisections[s].result();
  }
}

void expand(TileView table, Index row, Index col, TileView u) {
  const Block<double> node = block_of<double>(table);
  portable::dispatch(u.dtype, [&]<class T>(T) {
    for (Index j = 0; j < u.cols; ++j) {
      for (Index i = 0; i < u.rows; ++i) u.at<T>(i, j) = make<T>(MergeTable::entry(node, row + i, col + j));
    }
  });
}

}  // namespace outcore::host
