#pragma once

#include "graph/workload.hpp"
#include "linalg/cholesky/cholesky.hpp"
#include "linalg/common/condition.hpp"

namespace outcore {

/// With Y = L⁻¹ Z and W = Lᴴ Z, Zᴴ A⁻¹ Z is Yᴴ Y and Zᴴ A Z is Wᴴ W.
class CholeskyCondition {
 public:
  CholeskyCondition(Graph& graph, Index order, DType dtype, double magnitude);

  static MemoryDemand demand(Index order, DType dtype, const SizingBasis& sizing);

  /// Takes each tile of L as it becomes final.
  void add(Tile l) const;
  /// Must follow the last tile.
  [[nodiscard]] FigureTiles finish() const;

 private:
  Graph& graph_;
  /// Version 1 neither balances its probes nor estimates the condition number in the 2-norm.
  bool estimates_two_norm_ = cholesky_version(graph_) >= 2;
  ConditionEstimate estimate_;
  TiledMatrix z_;
  TiledMatrix y_;
  TiledMatrix w_;
  Tile yy_;
  Tile ww_;
};

}  // namespace outcore
