#pragma once

#include "linalg/common/scaling.hpp"
#include "linalg/common/transfer.hpp"
#include "linalg/eigh/band_tasks.hpp"
#include "linalg/eigh/delayed_updates.hpp"
#include "linalg/eigh/shared_factors.hpp"

namespace outcore {

/// The part of a Hermitian matrix that the reduction to a band of width b has not finished. A step's update
/// is put off until the next step's product needs the tile, so that the two share its trip to the GPU. Only
/// the tiles of the next panel get theirs earlier. `Factors` is a layout from linalg/eigh/band_tasks.hpp,
/// and must be LeanFactors if several places share the matrix.
template <class Factors>
class TrailingMatrix {
 public:
  TrailingMatrix(Graph& graph, TiledMatrix a, const EighSizes& sizes, const TilePreparation& prepare)
      : graph_(graph),
        a_(std::move(a)),
        prepare_(prepare),
        b_(sizes.first_band()),
        staying_tiles_(sizes.staying_tiles()) {
    if (sizes.delay > 0) delayed_.emplace(graph, sizes, tile_);
    if (is_shared(graph.sizing())) shared_.emplace(graph, a_, b_);
    graph.spread(a_);
  }

  /// Copies the b columns from `column` on, from their diagonal down, to the panel's columns from `place` on.
  void take_panel(Index column, Tile panel, Index place) {
    const Index first = column + b_;
    const Move move{{column, n_}, {column, std::min(first, n_)}, 0, place - column};
    const Range tiles = panel_tiles(column);
    for (Index j = tiles.first; j < tiles.end; ++j) {
      for (Index i = j; i < a_.tile_rows(); ++i) {
        update(column, i, j);
        shared_ ? shared_->copy_to_panel(a_(i, j), move, panel, place)
                : graph_.submit(Urgent<Paste>{{move}}, a_(i, j), panel);
        if (cols_of(a_(i, j).view()).end <= first) graph_.discard(a_(i, j));
      }
    }
    if (delayed_) delayed_->correct_panel(column, panel, place);
  }

  /// Calls body(tile) for each tile of the thin factors of the step whose panel starts at `column`.
  template <class Body>
  void for_each_thin_tile(Index column, Body body) const {
    for (Index i = (column + b_) / tile_; i < a_.tile_rows(); ++i) body(thin_(i, 0));
  }

  /// Does a whole step with LeanFactors, for the reflectors in the panel's columns from `place` on, and l =
  /// T⁻ᴴ.
  void apply_panel(Index column, Tile panel, Index place, Tile l) {
    const Index first = column + b_;
    if (shared_) {
      shared_->take_reflectors(first, panel, place);
    } else {
      for_each_thin_tile(column, [&](Tile thin) { graph_.submit(StartLeanFactors{first}, panel, thin); });
    }
    multiply(column);
    for_each_thin_tile(column, [&](Tile thin) {
      if (shared_) shared_->collect(first, thin);
      graph_.submit(ApplyBlockFactor{first}, l, thin);
    });
    graph_.submit(Trsm{}, l, find_overlap(column));
    finish_step(column);
  }

  /// Applies the pending update, and adds A Y to X.
  void multiply(Index column) {
    const Index first = column + b_;
    const Index updated = panel_tiles(column).end;
    const Range rows{first / tile_, a_.tile_rows()};
    if (delayed_) delayed_->correct_product(column, thin_);
    // The tiles of one wrapped antidiagonal share no Xᵢ, so they can all run at once.
    for (Index sum = 0; sum < rows.size(); ++sum) {
      for (Index j = rows.first; j < rows.end; ++j) {
        const Index i = rows.first + (sum + rows.end - j) % rows.size();
        if (i < j) continue;
        if (j >= updated) update(column, i, j);
        if (shared_) {
          shared_->multiply(first, a_(i, j));
        } else if (i == j) {
          graph_.submit(MultiplyDiagonalTile<Factors>{first}, a_(i, i), thin_(i, 0));
        } else {
          graph_.submit(MultiplyTile<Factors>{first}, a_(i, j), thin_(i, 0), thin_(j, 0));
        }
        if (!stays(i, j, rows)) graph_.release(a_(i, j));
      }
    }
  }

  /// Returns the tile of Yᴴ X.
  Tile find_overlap(Index column) {
    if (shared_) {
      shared_->find_overlap(column + b_, thin_, overlap_);
      return overlap_;
    }
    double beta = 0;
    for_each_thin_tile(column, [&](Tile thin) {
      graph_.submit(AddOverlap<Factors>{column + b_, std::exchange(beta, 1)}, thin, overlap_);
    });
    return overlap_;
  }

  /// Turns X into W, and makes this step's update the pending one.
  void finish_step(Index column) {
    for_each_thin_tile(
        column, [&](Tile thin) { graph_.submit(FinishThinFactors<Factors>{column + b_}, overlap_, thin); });
    if (shared_) return shared_->finish_step(column + b_, thin_);
    for (Index i = column / tile_; i < a_.tile_rows(); ++i) graph_.discard(pending_(i, 0));
    if (delayed_) delayed_->add(column, thin_);
    std::swap(thin_, pending_);
  }

  void discard() const {
    graph_.discard(overlap_);
    graph_.discard_all(pending_);
    if (delayed_) delayed_->discard();
    if (shared_) shared_->discard();
  }

 private:
  [[nodiscard]] TiledMatrix create_thin_factors() const {
    return graph_.create_with_tiles({n_, Factors::parts * b_}, a_.dtype(), {tile_, Factors::parts * b_});
  }

  [[nodiscard]] Range panel_tiles(Index column) const {
    return tiles_over({column, std::min(column + b_, n_)}, tile_);
  }

  /// Fast memory keeps the tile column of the panel, which each step uses twice, and then the tiles nearest
  /// the bottom right corner. Left to itself, the cache would keep as many, but miss all the others in one
  /// run, during which the arithmetic could only wait.
  [[nodiscard]] bool stays(Index i, Index j, Range columns) const {
    const Index after = columns.end - 1 - j;
    const Index ahead = j == columns.first ? 0 : columns.size() + after * (after + 1) / 2;
    return ahead + (i - j) < staying_tiles_;
  }

  void update(Index column, Index i, Index j) {
    if (column == 0 && prepare_) prepare_(a_(i, j));
    if (delayed_) return delayed_->update(column, a_(i, j));
    if (column == 0) return;
    if (shared_) return shared_->update(column, a_(i, j));
    graph_.submit(UpdateTile<Factors>{column, graph_.sizing().emulates}, pending_(i, 0), pending_(j, 0),
                  a_(i, j));
  }

  Graph& graph_;
  TiledMatrix a_;
  const TilePreparation& prepare_;
  Index b_;
  Index staying_tiles_;
  Index n_ = a_.shape().rows;
  Index tile_ = a_.tile_shape().rows;
  Tile overlap_ = graph_.create_tile({b_, b_}, a_.dtype());
  TiledMatrix thin_ = create_thin_factors();
  TiledMatrix pending_ = create_thin_factors();  // These are the factors of the previous step's update.
  std::optional<DelayedUpdates> delayed_;
  std::optional<SharedFactors> shared_;
};

}  // namespace outcore
