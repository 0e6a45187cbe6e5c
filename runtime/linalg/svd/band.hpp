#pragma once

#include <functional>

#include "linalg/common/partial_sums.hpp"
#include "linalg/common/scaling.hpp"

namespace outcore {

/// Reduces a square A, scaled to entries of about 1, to a band of width b, as SLATE's ge2tb does: by QR and
/// LQ steps in turn, in 8n³/3 flops. An LQ step is a QR step on Aᴴ. Each one leaves the update A ← A − X Yᴴ,
/// which is put off until the next step's product needs the tile, so that the two share its trip to the GPU.
class GeneralBandReduction {
 public:
  /// A step has factored the b columns of op(A) from `column` on, in the rows from `first` on.
  struct Step {
    Op op;
    Index column;
    Index first;
    Tile v;  ///< It has b more rows than A, and zeros outside the reflectors.
    Tile r;
  };

  /// `thin_bytes` of the device's memory are left for the panels.
  GeneralBandReduction(Graph& graph, const TiledMatrix& a, Index b, Bytes thin_bytes,
                       TilePreparation prepare = {});

  /// Frees A. The band is upper if `first_op` is none, and lower if it is the adjoint.
  void run(Op first_op, const std::function<void(const Step&)>& on_step) &&;

 private:
  [[nodiscard]] TiledMatrix create_thin() const;
  void discard_edge(Index k) const;
  void update(Tile tile) const;
  void gather_panel(Op op, Index column, Range tiles) const;
  void multiply(Op op, Range panel_tiles);

  Graph& graph_;
  const TiledMatrix& a_;
  TilePreparation prepare_;
  Index b_;
  Index n_ = a_.shape().rows;
  Index tile_ = a_.tile_shape().rows;
  Range live_{0, a_.tile_rows()};  // These rows and columns of tiles are not finished.
  Index staying_side_ = 0;         // A square of this many tiles a side stays cached at the bottom right.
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
  PartialSums sums_{graph_, *w_(0, 0).matrix};  // These add up to W.
};

}  // namespace outcore
