#pragma once

#include "graph/workload.hpp"

namespace outcore {

struct KrylovProblem {
  Shape shape;
  DType dtype = DType::f64;
  bool is_hermitian = false;  ///< Eigenpairs are wanted, and otherwise singular triplets.
  Index wanted = 0;
  bool wants_largest = true;
  /// Each residual must be at most this times ‖A‖₂. By default, each is as small as rounding allows.
  std::optional<double> tolerance;
  /// If these are given, the iteration gives up once the direct method, of so many flops, looks cheaper.
  std::optional<double> direct_flops;
  double packed_share = 1;  ///< A tile that is not resident is made from this share of its bytes.

  [[nodiscard]] Index shorter_side() const { return std::min(shape.rows, shape.cols); }
  [[nodiscard]] Index passes_per_round() const { return is_hermitian ? 1 : 2; }
};

/// Returns the relative residual that the iteration aims at when no tolerance is given.
double default_tolerance(Shape shape, DType dtype);

/// The sizes that the Krylov method chooses for itself. In each round, the basis grows by one block.
struct KrylovSizes : KrylovProblem {
  /// The basis holds at least six blocks. The next block needs twice its own width of the space beside them.
  static constexpr Index least_order_per_value = 8;
  static constexpr Index most_blocks = 12;

  KrylovSizes(const KrylovProblem& problem, const SizingBasis& sizing);

  /// Returns the columns of a block. There are at least as many as values wanted, so no multiplicity can
  /// hide.
  static Index block_for(const KrylovProblem& problem, const DeviceProfile& device);
  static MemoryDemand demand(const KrylovProblem& problem, const SizingBasis& sizing);

  /// A restart keeps this many blocks of Ritz vectors.
  [[nodiscard]] Index kept_blocks() const { return blocks / 2; }
  [[nodiscard]] double flops_per_pass() const;

  Index block = 1;
  Index blocks = 1;             ///< The basis restarts when it has this many.
  Index side_by_side = 1;       ///< This many successive tiles of a pass add to different sums.
  Index affordable_passes = 0;  ///< So many passes take about as long as the direct method.

 private:
  [[nodiscard]] Index count_affordable_passes(const SizingBasis& sizing) const;
};

}  // namespace outcore
