#include "linalg/svd/upper_band.hpp"

#include <array>
#include <cmath>

#include "kernels/arithmetic.hpp"
#include "kernels/kernel.hpp"
#include "kernels/tile/scalar.hpp"
#include "linalg/common/block_reflector.hpp"
#include "linalg/common/transfer.hpp"

namespace outcore {
namespace {

// These steps take a square A to an upper band B, b columns or rows at a time.

/// Factors the panel's rows from `first` on, which end in b zero rows. The panel becomes V, with zeros above.
struct FactorBelow {
  Index first = 0;

  static constexpr KernelTraits traits{.name = "panel qr", .urgent = true};
  [[nodiscard]] Parameters parameters() const { return {first}; }
  static auto access() { return std::array{Access::update, Access::write, Access::write}; }
  [[nodiscard]] double flops(TileView panel, TileView /*l*/, TileView /*r*/) const {
    return 2 * volume(panel.rows - first, panel.cols, panel.cols);
  }
  void operator()(Device& device, TileView panel, TileView l, TileView r) const;
};

/// op(r) is the block of B at (row, col). It goes into the band, in Device::chase's form, of [0 Bᴴ; B 0] with
/// the two halves' rows and columns taken in turn.
struct PlaceInBand {
  Op op = Op::none;
  Index row = 0;
  Index col = 0;

  static constexpr KernelTraits traits{.name = "place", .placement = Placement::host};
  [[nodiscard]] Parameters parameters() const { return {op, row, col}; }
  static auto access() { return std::array{Access::read, Access::update}; }
  void operator()(Device& device, TileView r, TileView band) const;
};

void FactorBelow::operator()(Device& device, TileView panel, TileView l, TileView r) const {
  device.fill(0, panel.block(0, 0, {first, panel.cols}));
  device.fill(0, r);
  factor_block(device, panel.from(first, 0), r, l);
}

void PlaceInBand::operator()(Device& /*device*/, TileView r, TileView band) const {
  dispatch(r.dtype, [&]<class T>(T) {
    for (Index q = 0; q < r.cols; ++q) {
      for (Index p = 0; p <= q; ++p) {
        const Index i = row + (op == Op::none ? p : q);
        const Index j = col + (op == Op::none ? q : p);
        const T entry = op == Op::none ? r.at<T>(p, q) : conjugate(r.at<T>(p, q));
        // B(i, j) is at (2i + 1, 2j), which is below the diagonal only for i = j.
        if (2 * j >= band.cols) continue;
        if (i == j) {
          band.at<T>(1, 2 * j) = entry;
        } else {
          band.at<T>(2 * (j - i) - 1, 2 * i + 1) = conjugate(entry);
        }
      }
    }
  });
}

/// An LQ step is a QR step on Aᴴ. Each one leaves the update A ← A − X Yᴴ, which is put off until the next
/// step's product needs the tile, so that the two share its trip to the GPU.
class Reduction {
 public:
  Reduction(Graph& graph, const TiledMatrix& a, Index b) : graph_(graph), a_(a), b_(b) {}

  Tile run() && {
    for (Index done = 0; done < n_; done += b_) {
      for (; live_.first < done / tile_; ++live_.first) discard_edge(live_.first);
      step(Op::none, done, done);
      if (done + b_ < n_) step(Op::adjoint, done, done + b_);
    }
    graph_.discard_all(a_);
    for (const TiledMatrix* thin : {&x_, &y_, &panel_}) graph_.discard_all(*thin);
    return band_;
  }

 private:
  [[nodiscard]] TiledMatrix create_thin() const {
    return graph_.create_with_tiles({n_, b_}, a_.dtype(), {tile_, b_});
  }

  void discard_edge(Index k) const {
    for (Index other = k; other < live_.end; ++other) {
      graph_.discard(a_(k, other));
      graph_.discard(a_(other, k));
    }
  }

  void update(Tile tile) const {
    if (is_pending_)
      graph_.submit(Gemm{.op_b = Op::adjoint, .alpha = -1}, x_(tile.i, 0), y_(tile.j, 0), tile);
  }

  /// Copies op(A)'s columns from `column` on, which lie in these columns of tiles, into the panel.
  void gather_panel(Op op, Index column, Range tiles) const {
    graph_.submit(Clear{}, panel_(0, 0));
    for (Index j = tiles.first; j < tiles.end; ++j) graph_.submit(SelectColumns{column}, selector_(j, 0));
    for (Index i = live_.first; i < live_.end; ++i) {
      for (Index j = tiles.first; j < tiles.end; ++j) {
        update(a_(op, i, j));
        graph_.submit(Gemm{.op_a = op, .beta = j == tiles.first ? 0.0 : 1.0}, a_(op, i, j), selector_(j, 0),
                      part_(i, 0));
      }
      graph_.submit(Paste{}, part_(i, 0), panel_(0, 0));
      graph_.discard(part_(i, 0));
    }
    for (Index j = tiles.first; j < tiles.end; ++j) graph_.discard(selector_(j, 0));
  }

  /// Clears b columns of op(A) below row `first`: op(A) ← op(A) − V Wᴴ, with W = op(A)ᴴ V T.
  void step(Op op, Index column, Index first) {
    const Range panel_tiles = tiles_over({column, std::min(column + b_, n_)}, tile_);
    gather_panel(op, column, panel_tiles);
    graph_.submit(FactorBelow{first}, panel_(0, 0), l_, r_);
    graph_.submit(PlaceInBand{op, column, first}, r_, band_);
    graph_.discard(r_);
    transfer(graph_, panel_, v_, {.move = {{live_.first * tile_}}, .frees_source = false});

    // Wrapped diagonals mix the tiles that stay with those that stream, and share no part of W.
    for (Index shift = 0; shift < live_.size(); ++shift) {
      for (Index j = live_.first; j < live_.end; ++j) {
        const Index i = live_.first + (j - live_.first + shift) % live_.size();
        if (!panel_tiles.contains(j)) update(a_(op, i, j));
        graph_.submit(Gemm{.op_a = adjoint_of(op), .beta = shift == 0 ? 0.0 : 1.0}, a_(op, i, j), v_(i, 0),
                      w_(j, 0));
        if (std::min(i, j) < live_.end - staying_side_) graph_.release(a_(op, i, j));
      }
    }
    for (Index j = live_.first; j < live_.end; ++j)
      graph_.submit(Trsm{.side = Side::right, .op = Op::adjoint}, l_, w_(j, 0));
    graph_.discard_all(x_);
    graph_.discard_all(y_);
    std::swap(op == Op::none ? x_ : y_, v_);
    std::swap(op == Op::none ? y_ : x_, w_);
    is_pending_ = true;
  }

  Graph& graph_;
  const TiledMatrix& a_;
  Index b_;
  Index n_ = a_.shape().rows;
  Index tile_ = a_.tile_shape().rows;
  Range live_{0, a_.tile_rows()};  // These rows and columns of tiles are not finished.
  /// A square of tiles of this side stays cached at the bottom right, beside the thin matrices and panel.
  Index staying_side_ = static_cast<Index>(std::sqrt(std::max<Index>(
      (graph_.sizing().arithmetic / size_of(a_.dtype()) - n_ * (6 * b_ + tile_)) / tile_ / tile_, 0)));
  bool is_pending_ = false;
  TiledMatrix x_ = create_thin();
  TiledMatrix y_ = create_thin();
  TiledMatrix v_ = create_thin();
  TiledMatrix w_ = create_thin();
  TiledMatrix part_ = create_thin();
  TiledMatrix selector_ = create_thin();
  TiledMatrix panel_ = graph_.create_with_tiles({n_ + b_, b_}, a_.dtype(), {n_ + b_, b_});
  Tile l_ = graph_.create_tile({b_, b_}, a_.dtype());
  Tile r_ = graph_.create_tile({b_, b_}, a_.dtype());
  Tile band_ = graph_.create_with_tiles({4 * b_, 2 * n_}, a_.dtype(), {4 * b_, 2 * n_},
                                        erase(SetIdentity{.diagonal = 0}))(0, 0);
};

}  // namespace

Tile reduce_to_doubled_band(Graph& graph, const TiledMatrix& a, Index b) {
  return Reduction(graph, a, b).run();
}

}  // namespace outcore
