#include "linalg/refine/refine.hpp"

#include <cmath>
#include <numeric>
#include <random>

#include "kernels/tile/scalar.hpp"

namespace outcore {
namespace {

constexpr Index plain_vectors = 7;  // These are b, y, r and the temporaries of a product or a solve.
constexpr Index gmres_vectors = 2 * gmres_steps + 2;
constexpr Index most_cycles = 3;

/// Refines some columns of the scaled system Â Y = B̂.
class Iteration {
 public:
  Iteration(ScaledSystem& system, Columns b, double epsilon)
      : system_(system),
        count_(b.view().cols),
        goal_(4 * epsilon),
        enough_(std::max(16.0, std::sqrt(b.view().rows)) * epsilon),
        b_(std::move(b)),
        y_(system.zeros(count_)),
        r_(b_),
        errors_(count_, 1) {}

  Columns run(Index gmres_columns) {
    const Range all{0, count_};
    const Index before = system_.solves();
    for (double last = INFINITY; worst(all) > goal_ && worst(all) < last / 8;) {
      last = worst(all);
      correct(all, system_.solve(r_));
    }
    const Index plain = iterations_ = system_.solves() - before;
    for (Index first = 0; first < count_; first += gmres_columns)
      rescue({first, std::min(first + gmres_columns, count_)}, plain);
    // Only near a singular matrix does a small backward error leave a large residual.
    for (Index j = 0; j < count_; ++j) {
      if (largest_of(r_[j]) > 1e-3 * largest_of(b_[j]))
        throw MethodFailed("the matrix is nearly singular", iterations_);
    }
    return std::move(y_);
  }

  [[nodiscard]] Index iterations() const { return iterations_; }

 private:
  [[nodiscard]] double worst(Range columns) const {
    return std::accumulate(errors_.begin() + columns.first, errors_.begin() + columns.end, 0.0, max_or_nan);
  }

  [[nodiscard]] Columns part_of(const Columns& all, Range columns) const {
    Columns part = system_.zeros(columns.size());
    convert_block(all.view().columns(columns.first, columns.size()), part.view());
    return part;
  }

  void correct(Range columns, Columns correction) {
    for (Index j = 0; j < columns.size(); ++j) combine(1, correction[j], 1, y_[columns.first + j]);
    correction = system_.multiply(part_of(y_, columns));
    for (Index j = columns.first; j < columns.end; ++j) {
      convert_block(b_[j], r_[j]);
      combine(-1, correction[j - columns.first], 1, r_[j]);
      errors_[j] = largest_ratio(r_[j], largest_of(y_[j]), system_.row_sums(), b_[j]);
    }
  }

  /// The residual's own rounding may keep the error above the goal, so `enough_` will do where it stalls.
  void rescue(Range columns, Index plain) {
    const Index before = system_.solves();
    double last = INFINITY;
    for (Index cycle = 0; !(worst(columns) <= enough_); ++cycle) {
      if (cycle == most_cycles || !(worst(columns) < last / 30)) {
        throw MethodFailed(std::isnan(worst(columns))
                               ? "it overflowed"
                               : fmt::format("the backward error stalled at {:.1g}", worst(columns)),
                           iterations_);
      }
      last = worst(columns);
      std::vector<double> reductions;
      for (Index j = columns.first; j < columns.end; ++j) reductions.push_back(goal_ / 16 / errors_[j]);
      correct(columns, gmres_cycle(system_, part_of(r_, columns), reductions));
      iterations_ = std::max(iterations_, plain + system_.solves() - before);
    }
  }

  ScaledSystem& system_;
  Index count_;
  double goal_;
  double enough_;
  Columns b_;
  Columns y_;
  Columns r_;
  std::vector<double> errors_;  // max |r(i)| / (‖Â(i, :)‖₁ ‖y‖∞ + |b(i)|)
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
  const Bytes column = std::max<Index>(b.rows, 1) * size_of(promote(dtype, DType::f64));
  const Index affordable = 12 * tile * tile * size_of(single_of(dtype)) / column;
  columns = even_step(std::min(b.cols, tile), std::min(affordable / plain_vectors / 2, tile / 2));
  gmres_columns = std::clamp<Index>(affordable / gmres_vectors / 2, 1, columns);
  heap = (plain_vectors * (columns + 1) + gmres_vectors * gmres_columns + 4) * column;
}

Refined refine(Graph& graph, ScaledSystem& system, TiledMatrix b, const Outlet& outlet) {
  const RefineSizes sizes(b.shape(), b.dtype(), graph.sizing().tile);
  Refined result{graph.zeros(b.shape(), b.dtype())};
  for (Index j = 0; j < b.tile_cols(); ++j) {
    const Index width = b(0, j).view().cols;
    for (Index first = 0; first < width; first += sizes.columns) {
      const Index count = std::min(sizes.columns, width - first);
      const bool probes = j == 0 && first == 0;
      const auto part = std::make_shared<Columns>(system.zeros(count + (probes ? 1 : 0)));
      const auto beside = [=](TileView tile) { return part->beside(tile).columns(0, count); };
      const auto take = [=, &scales = system.scales()](TileView tile) {
        convert_block(tile.columns(first, count), beside(tile));
        if (probes) fill_probe(part->beside(tile).columns(count, 1), scales);
      };
      for (Index i = 0; i < b.tile_rows(); ++i) graph.submit(Inspect{take}, b(i, j));
      graph.wait();
      scale_block(part->view(), system.scales().rows, {});
      Iteration iteration(system, std::move(*part), epsilon_of(b.dtype()));
      *part = iteration.run(sizes.gmres_columns);
      result.iterations = std::max(result.iterations, iteration.iterations());
      scale_block(part->view(), system.scales().cols, {});
      for (Index i = 0; i < b.tile_rows(); ++i) {
        graph.submit(Edit{[=](TileView tile) { convert_block(beside(tile), tile.columns(first, count)); },
                          Access::update},
                     result.x(i, j));
      }
    }
    for (Index i = 0; i < b.tile_rows(); ++i) {
      graph.discard(b(i, j));
      outlet.deliver(graph, result.x(i, j));
    }
  }
  return result;
}

}  // namespace outcore
