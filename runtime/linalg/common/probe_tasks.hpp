#pragma once

#include "kernels/kernel.hpp"

// Random columns, and what their products with a matrix tell of it.

namespace outcore {

/// Magnitudes from ½ to 1, times `scale`: none is too small to show an error, and no two can cancel exactly.
struct RandomProbes {
  static constexpr double variance = 7.0 / 12;

  double scale = 1;
  Index down = 0;  ///< The matrix stands for the rows of the probes from here on.
  std::uint64_t seed = 0x70726f6265;

  static constexpr KernelTraits traits{.name = "probe", .placement = Placement::host};
  static auto access() { return std::array{Access::write}; }
  void operator()(Device& device, TileView z) const;
};

/// norm ← √(norm² + weight² Σ |a(i, j)|²), without overflow. NaN counts as Inf.
struct AddToNorm {
  double weight = 1;
  bool skips_diagonal = false;

  static constexpr KernelTraits traits{.name = "norm", .placement = Placement::host};
  [[nodiscard]] Parameters parameters() const { return {skips_diagonal}; }
  static auto access() { return std::array{Access::read, Access::update}; }
  void operator()(Device& device, TileView a, TileView norm) const;
};

/// rcond ← 1 / (norm · inverse_norm), from 0 to 1.
struct Reciprocal {
  static constexpr KernelTraits traits{.name = "condition", .placement = Placement::host};
  static auto access() { return std::array{Access::read, Access::read, Access::write}; }
  void operator()(Device& /*device*/, TileView norm, TileView inverse_norm, TileView rcond) const {
    const double condition = norm.at<double>(0, 0) * inverse_norm.at<double>(0, 0);
    rcond.at<double>(0, 0) = condition >= 0 ? 1 / std::max(condition, 1.0) : 0;
  }
};

/// From a Gram matrix Zᴴ H Z of probes that have the given variance: Σλ² / Σλ over the eigenvalues of the
/// positive semidefinite H. The diagonal measures Σλ, and the entries off it Σλ². This mean is never above
/// the largest λ and is near it where large eigenvalues carry the sums, so it does not grow with the order.
double dominant_eigenvalue(TileView gram, double variance);

/// condition ← an estimate of ‖A‖₂ ‖A⁻¹‖₂ for a positive definite A, from Zᴴ A Z and Zᴴ A⁻¹ Z.
struct EstimateDefiniteCondition {
  double variance = 1;

  static constexpr KernelTraits traits{.name = "condition", .placement = Placement::host};
  static auto access() { return std::array{Access::read, Access::read, Access::write}; }
  void operator()(Device& /*device*/, TileView of_a, TileView of_inverse, TileView condition) const {
    condition.at<double>(0, 0) =
        dominant_eigenvalue(of_a, variance) * dominant_eigenvalue(of_inverse, variance);
  }
};

}  // namespace outcore
