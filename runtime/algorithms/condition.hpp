#pragma once

#include "algorithms/outlet.hpp"

// Estimates of 1 / (‖A‖ ‖A⁻¹‖) in the Frobenius norm that ride along with a factorization. LAPACK's estimator
// would pass over the factors several times more, and out of core each pass costs a good part of the
// factorization.
//
// For independent random columns x and z, the mean of |xᴴ M z|² is ‖M‖² times their variances. So the entries
// off the diagonal of Zᴴ M Z estimate ‖M‖, and for M = A⁻¹ that takes only forward substitutions.

namespace outcore {

class ConditionEstimate {
 public:
  static constexpr Index probes = 16;

  ConditionEstimate(Graph& graph, Index order, DType dtype);

  /// A fresh Z, in tiles of that height.
  [[nodiscard]] TiledMatrix create_probes(Index height) const;

  /// These take a tile of Zᴴ A, Zᴴ A Z or Zᴴ A⁻¹ Z, and free it.
  void add_left_product(Tile product) const;
  void add_product(Tile product) const { add_two_sided(product, norm_(0, 0)); }
  void add_inverse_product(Tile product) const { add_two_sided(product, inverse_norm_(0, 0)); }

  /// A 1×1 f64 matrix.
  [[nodiscard]] TiledMatrix rcond() const;

 private:
  void add_two_sided(Tile product, Tile norm) const;

  Graph& graph_;
  Index order_;
  DType dtype_;
  double scale_;  // of the probes, so that the products are no larger than the norms
  TiledMatrix norm_ = graph_.zeros({1, 1}, DType::f64);
  TiledMatrix inverse_norm_ = graph_.zeros({1, 1}, DType::f64);
};

/// With Y = L⁻¹ Z and W = Lᴴ Z, Zᴴ A⁻¹ Z is Yᴴ Y and Zᴴ A Z is Wᴴ W.
class CholeskyCondition {
 public:
  CholeskyCondition(Graph& graph, Index order, DType dtype);

  /// Takes each tile of L as it becomes final.
  void add(Tile l) const;
  [[nodiscard]] TiledMatrix rcond() const;

 private:
  Graph& graph_;
  ConditionEstimate estimate_;
  TiledMatrix z_;
  TiledMatrix y_;
  TiledMatrix w_;
  Tile yy_;
  Tile ww_;
};

}  // namespace outcore
