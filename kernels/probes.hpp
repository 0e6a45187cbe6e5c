#pragma once

#include <array>

#include "kernels/kernel.hpp"

// Random columns, and what their products with a matrix tell of it.

namespace outcore {

/// Magnitudes from ½ to 1, times `scale`: none is too small to show an error, and no two can cancel exactly.
struct RandomProbes {
  static constexpr double variance = 7.0 / 12;

  double scale = 1;

  static constexpr KernelTraits traits{.name = "probe", .placement = Placement::host};
  static auto access() { return std::array{Access::write}; }
  void operator()(Device& device, TileView z) const;
};

/// norm ← √(norm² + weight² Σ |a(i, j)|²), without overflow. NaN counts as Inf.
struct AddToNorm {
  double weight = 1;
  bool skips_diagonal = false;

  static constexpr KernelTraits traits{.name = "norm", .placement = Placement::host};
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

}  // namespace outcore
