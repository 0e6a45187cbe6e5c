#pragma once

#include "graph/graph.hpp"
#include "linalg/common/figures.hpp"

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

  /// `magnitude` is that of some typical entry of A, or 0 if none is known.
  ConditionEstimate(Graph& graph, Index order, DType dtype, double magnitude);

  /// Near either end of the type's range, products with A or with A⁻¹ would leave it. So the probes for A are
  /// divided by this power of two, which is about √magnitude, and those for A⁻¹ are multiplied by it.
  [[nodiscard]] double balance() const { return balance_; }
  /// The probes' entries before that, over those of RandomProbes.
  [[nodiscard]] double scale() const { return scale_; }

  /// A fresh Z times `factor`, in tiles of that height.
  [[nodiscard]] TiledMatrix create_probes(Index height, double factor) const;

  /// These take a tile of Zᴴ A / balance, Zᴴ A Z / balance², or Zᴴ A⁻¹ Z · balance² / `weight`, and free it.
  void add_left_product(Tile product) const;
  void add_product(Tile product) const { add_two_sided(product, 1, norm_(0, 0)); }
  void add_inverse_product(Tile product, double weight) const {
    add_two_sided(product, weight, inverse_norm_(0, 0));
  }

  /// The estimate of the Frobenius norm of A, over balance².
  [[nodiscard]] Tile norm() const { return norm_(0, 0); }

  /// Returns the estimate as a 1×1 f64 matrix.
  [[nodiscard]] TiledMatrix rcond() const;

 private:
  void add_two_sided(Tile product, double weight, Tile norm) const;

  Graph& graph_;
  Index order_;
  DType dtype_;
  double scale_;  // This keeps the probes' products no larger than the norms.
  double balance_;
  TiledMatrix norm_ = graph_.zeros({1, 1}, DType::f64);
  TiledMatrix inverse_norm_ = graph_.zeros({1, 1}, DType::f64);
};

}  // namespace outcore
