#include "linalg/eigh/eigh.hpp"

#include <cstring>

#include "kernels/tile/scalar.hpp"

namespace outcore {
namespace {

/// Holds the traces of a Hermitian matrix and of its square, in a type that can square any double.
struct Moments {
  long double first = 0;
  long double second = 0;

  /// Reads the moments from a tile's bytes. A tile of zeros gives zero moments.
  static Moments in(TileView tile) {
    Moments moments;
    std::memcpy(static_cast<void*>(&moments), tile.data, sizeof moments);
    return moments;
  }
};

/// Adds the moments of a tile of the lower triangle, or of a column that stands for a diagonal matrix.
struct AddMoments {
  bool is_spectrum = false;

  static constexpr KernelTraits traits{.name = "moments", .placement = Placement::host};
  static auto access() { return std::array{Access::read, Access::update}; }
  void operator()(Device& /*device*/, TileView tile, TileView sums) const {
    Moments own;
    dispatch(tile.dtype, [&]<class T>(T) {
      for (Index j = 0; j < tile.cols; ++j) {
        long double column = 0;
        for (Index i = is_spectrum || !tile.on_diagonal() ? 0 : j; i < tile.rows; ++i) {
          const long double real = std::real(tile.at<T>(i, j));
          const long double imaginary = std::imag(tile.at<T>(i, j));
          const bool on_diagonal = is_spectrum || (tile.on_diagonal() && i == j);
          own.first += on_diagonal ? real : 0;
          column += (on_diagonal ? 1 : 2) * (real * real + imaginary * imaginary);
        }
        own.second += column;
      }
    });
    const Moments before = Moments::in(sums);
    own = {before.first + own.first, before.second + own.second};
    std::memcpy(sums.data, &own, sizeof own);
  }
};

/// Each row of tiles has sums of its own, so that the rows run side by side.
Moments moments_of(Graph& graph, const TiledMatrix& a, bool is_spectrum) {
  constexpr Index words = sizeof(Moments) / sizeof(double);
  const TiledMatrix sums = graph.create_with_tiles({a.tile_rows(), words}, DType::f64, {1, words},
                                                   erase(SetIdentity{.diagonal = 0}));
  graph.for_each_tile(a, [&](Tile tile) {
    graph.submit(AddMoments{is_spectrum}, tile, sums(tile.i, 0));
    if (!is_spectrum) graph.discard(tile);
  });
  const auto rows = std::make_shared<std::vector<Moments>>(a.tile_rows());
  graph.for_each_tile(sums, [&](Tile tile) {
    graph.submit(Inspect{[rows](TileView view) { rows->at(view.first_row) = Moments::in(view); }}, tile);
    graph.discard(tile);
  });
  graph.wait();
  Moments total;
  for (const Moments& row : *rows) total = {total.first + row.first, total.second + row.second};
  return total;
}

}  // namespace

double invariants_residual(Graph& graph, TiledMatrix a, const TiledMatrix& values) {
  const Moments expected = moments_of(graph, a, false);
  const Moments found = moments_of(graph, values, true);
  const auto relative = [&](long double error, long double scale) {
    return error == 0
               ? 0
               : static_cast<double>(std::abs(error) / (a.shape().rows * epsilon_of(a.dtype()) * scale));
  };
  return max_or_nan(relative(found.first - expected.first, std::sqrt(expected.second)),
                    relative(found.second - expected.second, expected.second));
}

}  // namespace outcore
