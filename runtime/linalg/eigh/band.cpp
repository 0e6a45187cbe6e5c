#include "linalg/eigh/band.hpp"

#include "kernels/arithmetic.hpp"
#include "linalg/common/transfer.hpp"
#include "linalg/eigh/band_tasks.hpp"

namespace outcore {
namespace {

/// A step's update is put off until the next step's product needs the tile, so that the two share its trip to
/// the GPU. Only the tiles of the next panel get theirs earlier.
class Reduction {
 public:
  Reduction(Graph& graph, TiledMatrix a, const EighSizes& sizes)
      : graph_(graph),
        a_(std::move(a)),
        sizes_(sizes),
        panel_(graph.create_tile(sizes.panel(), a_.dtype())),
        factors_(graph.create_tile(PanelFactors::shape(b_), a_.dtype())),
        overlap_(graph.create_tile({b_, b_}, a_.dtype())),
        thin_(create_thin_factors()),
        pending_(create_thin_factors()),
        band_{graph.create_tile({2 * b_, n_}, a_.dtype()),
              {sizes.create_blocks(graph, sizes.groups), sizes.create_blocks(graph, 1), b_ / sizes.group}} {}

  Band run() && {
    graph_.submit(Clear{}, band_.tile);
    graph_.submit(Clear{}, panel_);
    for (Index column = 0; column < n_; column += b_) {
      const Index first = column + b_;
      const Range panel_tiles = tiles_over({column, std::min(first, n_)}, tile_);
      factor_panel(column, panel_tiles);
      if (first < n_) pass_over_trailing_matrix(column, panel_tiles.end);
      if (sizes_.with_vectors && first < n_ && ((first + b_) % sizes_.group == 0 || first + b_ >= n_)) {
        keep_group(first / sizes_.group);
      }
      if (sizes_.with_vectors && (first + b_) % sizes_.group == 0) graph_.submit(Clear{}, panel_);
    }
    for (const Tile tile : {panel_, factors_, overlap_}) graph_.discard(tile);
    graph_.discard_all(pending_);
    return std::move(band_);
  }

 private:
  [[nodiscard]] TiledMatrix create_thin_factors() const {
    return graph_.create_with_tiles({n_, ThinFactors::parts * b_}, a_.dtype(),
                                    {tile_, ThinFactors::parts * b_});
  }

  /// Returns the column at which the panel keeps the reflectors that start at row `first`.
  [[nodiscard]] Index place_in_panel(Index first) const { return first % sizes_.panel().cols; }

  /// Fast memory keeps the tile column of the panel, which each step uses twice, and then the tiles nearest
  /// the bottom right corner. Left to itself, the cache would keep as many, but miss all the others in one
  /// run, during which the arithmetic could only wait.
  [[nodiscard]] bool stays(Index i, Index j, Range columns) const {
    const Index after = columns.end - 1 - j;
    const Index ahead = j == columns.first ? 0 : columns.size() + after * (after + 1) / 2;
    return ahead + (i - j) < sizes_.staying_tiles();
  }

  void update(Index column, Index i, Index j) {
    if (column > 0) graph_.submit(UpdateTile{column}, pending_(i, 0), pending_(j, 0), a_(i, j));
  }

  void factor_panel(Index column, Range tiles) {
    const Index first = column + b_;
    const Move move{{column, n_}, {column, std::min(first, n_)}, 0, place_in_panel(first) - column};
    for (Index j = tiles.first; j < tiles.end; ++j) {
      for (Index i = j; i < a_.tile_rows(); ++i) {
        update(column, i, j);
        graph_.submit(Paste{move}, a_(i, j), panel_);
        if (cols_of(a_(i, j).view()).end <= first) graph_.discard(a_(i, j));
      }
    }
    graph_.submit(FactorPanel{column, place_in_panel(first)}, panel_, factors_, band_.tile);
  }

  /// The tile columns before `updated` have had the pending update.
  void pass_over_trailing_matrix(Index column, Index updated) {
    const Index first = column + b_;
    const Range rows{first / tile_, a_.tile_rows()};
    for (Index i = rows.first; i < rows.end; ++i) {
      graph_.submit(StartThinFactors{first, place_in_panel(first)}, panel_, factors_, thin_(i, 0));
    }
    // The tiles of one wrapped antidiagonal share no Xᵢ, so they can all run at once.
    for (Index sum = 0; sum < rows.size(); ++sum) {
      for (Index j = rows.first; j < rows.end; ++j) {
        const Index i = rows.first + (sum + rows.end - j) % rows.size();
        if (i < j) continue;
        if (j >= updated) update(column, i, j);
        if (i == j) {
          graph_.submit(MultiplyDiagonalTile{first}, a_(i, i), thin_(i, 0));
        } else {
          graph_.submit(MultiplyTile{first}, a_(i, j), thin_(i, 0), thin_(j, 0));
        }
        if (!stays(i, j, rows)) graph_.release(a_(i, j));
      }
    }
    for (Index i = rows.first; i < rows.end; ++i) {
      graph_.submit(AddOverlap{first, i == rows.first ? 0.0 : 1.0}, thin_(i, 0), overlap_);
    }
    for (Index i = rows.first; i < rows.end; ++i)
      graph_.submit(FinishThinFactors{first}, overlap_, thin_(i, 0));
    for (Index i = column / tile_; i < rows.end; ++i) graph_.discard(pending_(i, 0));
    std::swap(thin_, pending_);
  }

  void keep_group(Index g) {
    const Index first = g * sizes_.group;
    const BandReflectors& kept = band_.reflectors;
    const Tile work = work_(g, 0);
    graph_.submit(FormBlockFactor{first}, panel_, work, kept.t(g, 0));
    graph_.discard(work);
    for (Index i = g; i < sizes_.groups; ++i)
      graph_.submit(Paste{{.right = first}, true}, panel_, kept.v(i, g));
  }

  Graph& graph_;
  TiledMatrix a_;
  const EighSizes& sizes_;
  Index n_ = sizes_.order;
  Index b_ = sizes_.band;
  Index tile_ = a_.tile_shape().rows;
  Tile panel_;
  Tile factors_;
  Tile overlap_;
  TiledMatrix thin_;
  TiledMatrix pending_;  // These are the factors of the previous step's update.
  TiledMatrix work_ = sizes_.create_blocks(graph_, 1);
  Band band_;
};

}  // namespace

Band reduce_to_band(Graph& graph, TiledMatrix a, const EighSizes& sizes) {
  return Reduction(graph, std::move(a), sizes).run();
}

// For each group of reflectors, from the last, this sets Z −= V (T (Vᴴ Z)).
void apply_band_reflectors(Graph& graph, const BandReflectors& q, const VectorSlab& z) {
  const Index groups = q.v.tile_rows();
  const TiledMatrix products = z.create_rows(graph, 2);
  const auto for_each_tile = [&](Index g, auto body) {
    for (Index i = g; i < groups; ++i) {
      for (Index j = 0; j < z.tile_cols(); ++j) body(i, j);
    }
  };
  for (Index g = groups - 1; g >= q.first_group; --g) {
    for_each_tile(g, [&](Index i, Index j) {
      graph.submit(Gemm{.op_a = Op::adjoint, .beta = i == g ? 0.0 : 1.0}, q.v(i, g), z(i, j), products(0, j));
    });
    for (Index j = 0; j < z.tile_cols(); ++j)
      graph.submit(Gemm{.beta = 0}, q.t(g, 0), products(0, j), products(1, j));
    for_each_tile(
        g, [&](Index i, Index j) { graph.submit(Gemm{.alpha = -1}, q.v(i, g), products(1, j), z(i, j)); });
  }
  graph.discard_all(products);
}

}  // namespace outcore
