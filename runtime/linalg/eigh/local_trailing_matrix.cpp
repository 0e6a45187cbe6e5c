#include "linalg/eigh/band_tasks.hpp"
#include "linalg/eigh/delayed_updates.hpp"
#include "linalg/eigh/trailing_matrix.hpp"

namespace outcore {
namespace {

/// A wide band has LeanFactors. A narrow one has ThinFactors, and may delay its updates.
template <class Factors>
class LocalTrailingMatrix final : public TrailingMatrix {
 public:
  LocalTrailingMatrix(Graph& graph, TiledMatrix a, const EighSizes& sizes, const TilePreparation& prepare)
      : TrailingMatrix(graph, std::move(a), sizes, prepare, Factors::parts) {
    if (sizes.delay > 0) delayed_.emplace(graph, sizes, tile_);
  }

  void take_panel(Index column, Tile panel, Index offset) override {
    TrailingMatrix::take_panel(column, panel, offset);
    if (delayed_) delayed_->correct_panel(column, panel, offset);
  }

  void apply_panel(Index column, Tile panel, Index offset, Tile factors) override {
    const Index first = column + b_;
    for_each_thin_tile(first, [&](Tile thin) {
      is_lean ? graph_.submit(StartLeanFactors{first}, panel, thin)
              : graph_.submit(StartThinFactors{first, offset}, panel, factors, thin);
    });
    if (delayed_) delayed_->correct_product(column, thin_);
    multiply(column);
    if (is_lean)
      for_each_thin_tile(first, [&](Tile thin) { graph_.submit(ApplyBlockFactor{first}, factors, thin); });
    double beta = 0;
    for_each_thin_tile(first, [&](Tile thin) {
      graph_.submit(AddOverlap<Factors>{first, std::exchange(beta, 1)}, thin, overlap_);
    });
    if (is_lean) graph_.submit(Trsm{}, factors, overlap_);
    for_each_thin_tile(first,
                       [&](Tile thin) { graph_.submit(FinishThinFactors<Factors>{first}, overlap_, thin); });

    // This step's update becomes the pending one.
    for_each_thin_tile(column, [&](Tile thin) { graph_.discard(pending_(thin.i, 0)); });
    if (delayed_) delayed_->add(column, thin_);
    std::swap(thin_, pending_);
  }

  void discard() const override {
    graph_.discard(overlap_);
    graph_.discard_all(pending_);
    if (delayed_) delayed_->discard();
  }

 private:
  static constexpr bool is_lean = std::is_same_v<Factors, LeanFactors>;

  void copy_to_panel(Tile a, Move move, Tile panel) const override {
    graph_.submit(Urgent<Paste>{{move}}, a, panel);
  }

  void update_tile(Index column, Tile a) const override {
    if (delayed_) return delayed_->update(column, a);
    graph_.submit(UpdateTile<Factors>{column, graph_.sizing().emulates}, pending_(a.i, 0), pending_(a.j, 0),
                  a);
  }

  void multiply_tile(Index first, Tile a) override {
    if (a.i == a.j) return graph_.submit(MultiplyDiagonalTile<Factors>{first}, a, thin_(a.i, 0));
    graph_.submit(MultiplyTile<Factors>{first}, a, thin_(a.i, 0), thin_(a.j, 0));
  }

  TiledMatrix pending_ = create_thin(Factors::parts * b_);  // These are the previous step's factors.
  std::optional<DelayedUpdates> delayed_;
};

}  // namespace

std::unique_ptr<TrailingMatrix> make_local_trailing_matrix(Graph& graph, TiledMatrix a,
                                                           const EighSizes& sizes,
                                                           const TilePreparation& prepare) {
  if (sizes.wide_band > 0)
    return std::make_unique<LocalTrailingMatrix<LeanFactors>>(graph, std::move(a), sizes, prepare);
  return std::make_unique<LocalTrailingMatrix<ThinFactors>>(graph, std::move(a), sizes, prepare);
}

}  // namespace outcore
