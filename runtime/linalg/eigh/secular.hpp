#pragma once

#include <span>

#include "outcore/types.hpp"

namespace outcore {

/// The eigenvalues of diag(poles) + z zᵀ are the roots of f(λ) = 1 + Σ zᵢ² / (poleᵢ − λ): one after each
/// pole. The poles ascend strictly, and no zᵢ is zero.
struct SecularEquation {
  /// λ = origin + offset, where the origin is the nearest pole. Then every poleᵢ − λ has a small relative
  /// error.
  struct Root {
    double origin = 0;
    double offset = 0;
  };

  std::span<const double> poles;
  std::span<const double> z_squared;

  /// Takes at most about a hundred passes over the poles, and usually four.
  [[nodiscard]] Root root(Index j) const;

  /// The |zᵢ| for which `roots` are exact, after Gu and Eisenstat. Vectors made from these are orthogonal,
  /// however close the roots are.
  [[nodiscard]] double exact_weight(Index i, std::span<const Root> roots) const;
};

}  // namespace outcore
