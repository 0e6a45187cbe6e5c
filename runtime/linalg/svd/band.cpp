#include "linalg/svd/band.hpp"

#include <cmath>

#include "kernels/arithmetic.hpp"
#include "linalg/common/block_reflector.hpp"
#include "linalg/common/transfer.hpp"

namespace outcore {
namespace {

/// Factors the panel's rows from `first` on, which end in b zero rows. The panel becomes V, with zeros above.
struct FactorBelow {
  Index first = 0;

  static constexpr KernelTraits traits{.name = "panel qr", .urgent = true};
  [[nodiscard]] Parameters parameters() const { return {first}; }
  static auto access() { return std::array{Access::update, Access::write, Access::write}; }
  [[nodiscard]] double flops(TileView panel, TileView /*l*/, TileView /*r*/) const {
    return 2 * volume(panel.rows - first, panel.cols, panel.cols);
  }
  [[nodiscard]] double seconds(const DeviceProfile& gpu, TileView panel, TileView l, TileView r) const {
    return panel_seconds(gpu, panel.from(first, 0), flops(panel, l, r));
  }
  void operator()(Device& device, TileView panel, TileView l, TileView r) const;
};

void FactorBelow::operator()(Device& device, TileView panel, TileView l, TileView r) const {
  device.fill(0, panel.block(0, 0, {first, panel.cols}));
  device.fill(0, r);
  factor_block(device, panel.from(first, 0), r, l);
}

}  // namespace

GeneralBandReduction::GeneralBandReduction(Graph& graph, const TiledMatrix& a, Index b, Bytes thin_bytes,
                                           TilePreparation prepare)
    : graph_(graph), a_(a), prepare_(std::move(prepare)), b_(b) {
  const SizingBasis& sizing = graph.sizing();
  const Index each = (sizing.arithmetic - thin_bytes) / size_of(a.dtype());
  const double entries = static_cast<double>(each) * sizing.distribution.breadth() - volume(n_, tile_, 1);
  staying_side_ = static_cast<Index>(std::sqrt(std::max(entries, 0.0))) / tile_;
  graph.spread(a);
  graph.pin(panel_(0, 0));
}

// A step clears b columns of op(A) below row `first`: op(A) ← op(A) − V Wᴴ, with W = op(A)ᴴ V T.
void GeneralBandReduction::run(Op first_op, const std::function<void(const Step&)>& on_step) && {
  const auto step = [&](Op op, Index column, Index first) {
    const Range panel_tiles = tiles_over({column, std::min(column + b_, n_)}, tile_);
    gather_panel(op, column, panel_tiles);
    graph_.submit(FactorBelow{first}, panel_(0, 0), l_, r_);
    on_step({op, column, first, panel_(0, 0), r_});
    graph_.discard(r_);
    transfer(graph_, panel_, v_, {.move = {{live_.first * tile_}}, .frees_source = false});
    multiply(op, panel_tiles);
  };
  for (Index done = 0; done < n_; done += b_) {
    for (; live_.first < done / tile_; ++live_.first) discard_edge(live_.first);
    step(first_op, done, done);
    if (done + b_ < n_) step(adjoint_of(first_op), done, done + b_);
  }
  graph_.discard_all(a_);
  for (const TiledMatrix* thin : {&x_, &y_, &panel_}) graph_.discard_all(*thin);
}

TiledMatrix GeneralBandReduction::create_thin() const {
  return graph_.create_with_tiles({n_, b_}, a_.dtype(), {tile_, b_});
}

void GeneralBandReduction::discard_edge(Index k) const {
  for (Index other = k; other < live_.end; ++other) {
    graph_.discard(a_(k, other));
    graph_.discard(a_(other, k));
  }
}

void GeneralBandReduction::update(Tile tile) const {
  if (!is_pending_ && prepare_) prepare_(tile);
  if (is_pending_)
    graph_.submit(Gemm{.op_b = Op::adjoint, .alpha = -1, .accuracy = Accuracy::normwise}, x_(tile.i, 0),
                  y_(tile.j, 0), tile);
}

// This copies op(A)'s columns from `column` on, which lie in these columns of tiles, into the panel.
void GeneralBandReduction::gather_panel(Op op, Index column, Range tiles) const {
  graph_.submit(Urgent<Clear>{}, panel_(0, 0));
  for (Index j = tiles.first; j < tiles.end; ++j) graph_.submit(SelectColumns{column}, selector_(j, 0));
  for (Index i = live_.first; i < live_.end; ++i) {
    for (Index j = tiles.first; j < tiles.end; ++j) {
      update(a_(op, i, j));
      graph_.submit(Urgent<Gemm>{{.op_a = op, .beta = j == tiles.first ? 0.0 : 1.0}}, a_(op, i, j),
                    selector_(j, 0), part_(i, 0));
    }
    graph_.submit(Urgent<Paste>{}, part_(i, 0), panel_(0, 0));
    graph_.discard(part_(i, 0));
  }
  for (Index j = tiles.first; j < tiles.end; ++j) graph_.discard(selector_(j, 0));
}

void GeneralBandReduction::multiply(Op op, Range panel_tiles) {
  // Wrapped diagonals mix the tiles that stay with those that stream, and share no part of W.
  for (Index shift = 0; shift < live_.size(); ++shift) {
    for (Index j = live_.first; j < live_.end; ++j) {
      const Index i = live_.first + (j - live_.first + shift) % live_.size();
      if (!panel_tiles.contains(j)) update(a_(op, i, j));
      const auto [sum, beta] = sums_.term(a_(op, i, j), w_(j, 0));
      graph_.submit(Gemm{.op_a = adjoint_of(op), .beta = beta, .accuracy = Accuracy::normwise}, a_(op, i, j),
                    v_(i, 0), sum);
      if (std::min(i, j) < live_.end - staying_side_) graph_.release(a_(op, i, j));
    }
  }
  for (Index j = live_.first; j < live_.end; ++j) {
    sums_.collect(w_(j, 0));
    graph_.submit(Trsm{.side = Side::right, .op = Op::adjoint}, l_, w_(j, 0));
  }
  graph_.discard_all(x_);
  graph_.discard_all(y_);
  std::swap(op == Op::none ? x_ : y_, v_);
  std::swap(op == Op::none ? y_ : x_, w_);
  is_pending_ = true;
}

}  // namespace outcore
