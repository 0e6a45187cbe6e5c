#include "algorithms/eigh/invariants.hpp"

#include <mutex>

#include "kernels/scalar.hpp"

namespace outcore {
namespace {

/// The trace of a Hermitian matrix and of its square, in a type whose range holds the square of any double.
struct Moments {
  std::mutex mutex;
  long double first = 0;
  long double second = 0;

  /// A tile of the lower triangle, or of a column that stands for a diagonal matrix.
  void add(TileView tile, bool is_spectrum) {
    long double trace = 0;
    long double squares = 0;
    dispatch(tile.dtype, [&]<class T>(T) {
      for (Index j = 0; j < tile.cols; ++j) {
        long double column = 0;
        for (Index i = is_spectrum || !tile.on_diagonal() ? 0 : j; i < tile.rows; ++i) {
          const long double real = std::real(tile.at<T>(i, j));
          const long double imaginary = std::imag(tile.at<T>(i, j));
          const bool on_diagonal = is_spectrum || (tile.on_diagonal() && i == j);
          trace += on_diagonal ? real : 0;
          column += (on_diagonal ? 1 : 2) * (real * real + imaginary * imaginary);
        }
        squares += column;
      }
    });
    const std::lock_guard lock(mutex);
    first += trace;
    second += squares;
  }
};

}  // namespace

double invariants_residual(Graph& graph, TiledMatrix a, const TiledMatrix& values) {
  const auto expected = std::make_shared<Moments>();
  const auto found = std::make_shared<Moments>();
  graph.for_each_tile(a, [&](Tile tile) {
    graph.submit(Inspect{[expected](TileView view) { expected->add(view, false); }}, tile);
    graph.discard(tile);
  });
  graph.for_each_tile(values, [&](Tile tile) {
    graph.submit(Inspect{[found](TileView view) { found->add(view, true); }}, tile);
  });
  graph.wait();

  const auto relative = [&](long double error, long double scale) {
    return error == 0
               ? 0
               : static_cast<double>(std::abs(error) / (a.shape().rows * epsilon_of(a.dtype()) * scale));
  };
  return max_or_nan(relative(found->first - expected->first, std::sqrt(expected->second)),
                    relative(found->second - expected->second, expected->second));
}

}  // namespace outcore
