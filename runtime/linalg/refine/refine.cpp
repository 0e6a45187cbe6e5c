#include "linalg/refine/refine.hpp"

#include <cmath>
#include <random>

#include "kernels/tile/scalar.hpp"

namespace outcore {
namespace {

using enum Access;

constexpr Index plain_vectors = 7;  // These are b, y, r and the temporaries of a product or a solve.
constexpr Index gmres_vectors = 2 * gmres_steps + 4;
constexpr Index most_cycles = 3;

/// An iteration's state has these figures for each column.
struct Progress {
  double error = 0;  ///< This is max |r(i)| / (‖Â(i, :)‖₁ ‖y‖∞ + |b(i)|).
  double largest_r = 0;
  double largest_b = 0;

  static constexpr Index size = 3;
};

void measure_progress(TileView r, TileView b, TileView row_sums, TileView largest_y, TileView state) {
  for (Index j = 0; j < r.cols; ++j) {
    const TileView residual = r.columns(j, 1);
    const TileView right = b.columns(j, 1);
    Progress& column = state.as<Progress>()[j];
    column = {max_or_nan(column.error, largest_ratio(residual, largest_y.at<double>(0, j), row_sums, right)),
              max_or_nan(column.largest_r, largest_of(residual)),
              max_or_nan(column.largest_b, largest_of(right))};
  }
}

/// Refines some columns of the scaled system Â Y = B̂.
class Iteration {
 public:
  Iteration(ScaledSystem& system, TiledMatrix b, double epsilon)
      : system_(system),
        goal_(4 * epsilon),
        enough_(std::max(16.0, std::sqrt(b.shape().rows)) * epsilon),
        b_(std::move(b)) {}

  TiledMatrix run(Index gmres_columns) {
    const Index before = system_.solves();
    const auto round = [&](Index /*number*/) {
      correct(all_, system_.solve(copy_columns(graph_, r_, all_)));
    };
    graph_.repeat(1, state_, round, [&, last = 1.0](const std::vector<double>& state) mutable {
      take_progress(state);
      return !(worst(all_) > goal_ && worst(all_) < std::exchange(last, worst(all_)) / 8);
    });
    const Index plain = iterations_ = system_.solves() - before;
    for (Index first = 0; first < all_.end; first += gmres_columns)
      rescue(all_.within({first, first + gmres_columns}), plain);
    // Only near a singular matrix does a small backward error leave a large residual.
    if (std::ranges::any_of(progress_,
                            [](Progress column) { return column.largest_r > 1e-3 * column.largest_b; }))
      throw MethodFailed("the matrix is nearly singular", iterations_);
    graph_.discard_all(b_);
    graph_.discard_all(r_);
    graph_.discard(state_);
    return std::move(y_);
  }

  [[nodiscard]] Index iterations() const { return iterations_; }

 private:
  void take_progress(const std::vector<double>& state) {
    for (Index j = 0; j < all_.end; ++j) {
      const Index first = j * Progress::size;
      progress_[j] = {state[first], state[first + 1], state[first + 2]};
    }
  }

  [[nodiscard]] double worst(Range columns) const {
    double error = 0;
    for (Index j = columns.first; j < columns.end; ++j) error = max_or_nan(error, progress_[j].error);
    return error;
  }

  /// Adds the correction to these columns of Y, and brings the residual and the state up to date.
  void correct(Range columns, TiledMatrix correction) {
    const auto add = [columns](TileView d, TileView y) {
      for (Index j = 0; j < d.cols; ++j) combine(1, d.columns(j, 1), 1, y.columns(columns.first + j, 1));
    };
    for_each_row<read, update>(graph_, add, correction, y_);
    graph_.discard_all(correction);

    const TiledMatrix product = system_.multiply(copy_columns(graph_, y_, columns));
    const auto subtract = [columns](TileView ay, TileView b, TileView r) {
      convert_block(b.columns(columns.first, ay.cols), r.columns(columns.first, ay.cols));
      for (Index j = 0; j < ay.cols; ++j) combine(-1, ay.columns(j, 1), 1, r.columns(columns.first + j, 1));
    };
    for_each_row<read, read, update>(graph_, subtract, product, b_, r_);
    graph_.discard_all(product);

    const Tile largest_y = largest_in_columns(graph_, y_);
    graph_.submit(SetIdentity{.diagonal = 0}, state_);
    for_each_row<read, read, read, read, update>(graph_, measure_progress, r_, b_, system_.row_sums(),
                                                 largest_y, state_);
    graph_.discard(largest_y);
  }

  /// The residual's own rounding may keep the error above the goal, so `enough_` will do where it stalls.
  void rescue(Range columns, Index plain) {
    if (worst(columns) <= enough_) return;
    const Index before = system_.solves();
    double last = INFINITY;
    const auto cycle = [&](Index number) {
      if (number == most_cycles || !(worst(columns) < std::exchange(last, worst(columns)) / 30)) {
        throw MethodFailed(std::isnan(worst(columns))
                               ? "it overflowed"
                               : fmt::format("the backward error stalled at {:.1g}", worst(columns)),
                           iterations_);
      }
      std::vector<double> reductions;
      for (Index j = columns.first; j < columns.end; ++j)
        reductions.push_back(goal_ / 16 / progress_[j].error);
      correct(columns, gmres_cycle(system_, copy_columns(graph_, r_, columns), reductions));
      iterations_ = std::max(iterations_, plain + system_.solves() - before);
    };
    graph_.repeat(1, state_, cycle, [&](const std::vector<double>& state) {
      take_progress(state);
      return worst(columns) <= enough_;
    });
  }

  ScaledSystem& system_;
  Graph& graph_ = system_.graph();
  double goal_;
  double enough_;
  TiledMatrix b_;
  Range all_{0, b_.shape().cols};
  TiledMatrix y_ = system_.zeros(all_.end);
  TiledMatrix r_ = copy_columns(graph_, b_, all_);
  Tile state_ = graph_.create_tile({Progress::size, all_.end}, DType::f64);
  std::vector<Progress> progress_ = std::vector<Progress>(all_.end);
  Index iterations_ = 0;
};

/// A singular system may be solvable for the user's right-hand sides, but is not for a random one.
void fill_probe(TileView column, const Scales& scales) {
  std::mt19937 random(column.first_row);
  dispatch(column.dtype, [&]<class T>(T) {
    for (Index i = 0; i < column.rows; ++i)
      column.at<T>(i, 0) = scalar_cast<T>(static_cast<double>(random()) / std::mt19937::max() - 0.5);
  });
  scale_block(column, scales.rows, {}, -1);
}

}  // namespace

RefineSizes::RefineSizes(Shape b, DType dtype, Index tile) {
  const Bytes entry = size_of(promote(dtype, DType::f64));
  const Bytes column = std::max<Index>(b.rows, 1) * entry;
  const Index affordable = 12 * tile * tile * size_of(single_of(dtype)) / column;
  columns = even_step(std::min(b.cols, tile), std::min(affordable / plain_vectors / 2, tile / 4));
  gmres_columns = std::clamp<Index>(affordable / gmres_vectors / 2, 1, columns);
  // The probe and the row sums each add a column, and a product's task has four such sets of vectors.
  demand = {.task = 4 * (columns + 2) * std::min(tile, b.rows) * entry,
            .heap = gmres_vectors * gmres_columns * column,
            .tiles = volume(plain_vectors + 1, tile_count(b.rows, tile), 1)};
}

Refined refine(Graph& graph, ScaledSystem& system, TiledMatrix b, const Outlet& outlet) {
  const RefineSizes sizes(b.shape(), b.dtype(), graph.sizing().tile);
  Refined result{graph.zeros(b.shape(), b.dtype())};
  for (Index j = 0; j < b.tile_cols(); ++j) {
    const Index width = b(0, j).view().cols;
    for (Index first = 0; first < width; first += sizes.columns) {
      const Index count = std::min(sizes.columns, width - first);
      const auto take = [=, scales = system.scales()](TileView part, TileView given) {
        convert_block(given.columns(first, count), part.columns(0, count));
        if (part.cols > count) fill_probe(part.columns(count, 1), *scales);
        scale_block(part, scales->rows, {});
      };
      const auto give = [=, scales = system.scales()](TileView part, TileView x) {
        scale_block(part, scales->cols, {});
        convert_block(part.columns(0, count), x.columns(first, count));
      };
      TiledMatrix part = system.zeros(count + (j == 0 && first == 0 ? 1 : 0));
      for_each_row<write, read>(graph, take, part, TileColumn{b, j});
      Iteration iteration(system, std::move(part), epsilon_of(b.dtype()));
      part = iteration.run(sizes.gmres_columns);
      result.iterations = std::max(result.iterations, iteration.iterations());
      for_each_row<update, update>(graph, give, part, TileColumn{result.x, j});
      graph.discard_all(part);
    }
    for (Index i = 0; i < b.tile_rows(); ++i) {
      graph.discard(b(i, j));
      outlet.deliver(graph, result.x(i, j));
    }
  }
  return result;
}

}  // namespace outcore
