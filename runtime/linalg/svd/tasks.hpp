#pragma once

#include "kernels/kernel.hpp"

// Kernels on singular values, which are f64 columns of one tile, descending.

namespace outcore {

/// The SVD of a square matrix that is one small tile, by LAPACK. The results may be cut to the leading
/// columns.
struct SolveSmallSvd {
  /// Its allocations, in entries.
  static Index heap(Index n) { return 6 * n * n + 170 * n; }

  static constexpr KernelTraits traits{.name = "gesdd", .placement = Placement::host};
  static auto access() { return std::array{Access::update, Access::write, Access::write, Access::write}; }
  static double flops(TileView a, TileView /*values*/, TileView u, TileView /*v*/) {
    return volume(a.rows, a.rows, a.rows) * (u.empty() ? 8 : 24) / 3;
  }
  void operator()(Device& device, TileView a, TileView values, TileView u, TileView v) const;
};

/// σ ← max(−λ, 0), in place.
struct NegateValues {
  static constexpr KernelTraits traits{.name = "negate", .placement = Placement::host};
  static auto access() { return std::array{Access::update}; }
  void operator()(Device& /*device*/, TileView values) const {
    for (Index i = 0; i < values.rows; ++i) values.at<double>(i, 0) = std::max(0.0, -values.at<double>(i, 0));
  }
};

/// count += the zeros on the tile's diagonal.
struct CountZeroPivots {
  static constexpr KernelTraits traits{.name = "check pivots", .placement = Placement::host};
  static auto access() { return std::array{Access::read, Access::update}; }
  void operator()(Device& device, TileView r, TileView count) const;
};

/// inverses ← 1/σ for the `rank` values of a triangular R above `cutoff` times the largest, and 0 for the
/// others. A cutoff of 0 leaves it to R's diagonal whether the rank is full. `rcond` gets the least σ over
/// the largest.
struct InvertValues {
  double cutoff = 0;

  static constexpr KernelTraits traits{.name = "invert", .placement = Placement::host};
  [[nodiscard]] Parameters parameters() const { return {cutoff}; }
  static auto access() {
    return std::array{Access::read, Access::read, Access::write, Access::write, Access::write};
  }
  void operator()(Device& device, TileView values, TileView zero_pivots, TileView inverses, TileView rank,
                  TileView rcond) const;
};

/// x ← other, if the rank is below `full`.
struct TakeIfDeficient {
  Index full = 0;

  static constexpr KernelTraits traits{.name = "choose", .placement = Placement::host};
  [[nodiscard]] Parameters parameters() const { return {full}; }
  static auto access() { return std::array{Access::read, Access::read, Access::update}; }
  void operator()(Device& device, TileView rank, TileView other, TileView x) const {
    if (rank.at<double>(0, 0) < static_cast<double>(full)) device.copy(other, x);
  }
};

/// Takes ‖(Mᴴ M)² Z‖ for M = R and for its inverse, and throws MethodFailed unless R's singular values are
/// all above `cutoff` times the largest. That norm is at least σ⁴ ‖vᴴ Z‖ for M's largest σ and its vector v,
/// and ‖vᴴ Z‖ is below ¼ for about one v in 10¹⁵.
struct JudgeRank {
  static constexpr Index probes = 16;

  double cutoff = 0;

  static constexpr KernelTraits traits{.name = "rank", .placement = Placement::host};
  [[nodiscard]] Parameters parameters() const { return {cutoff}; }
  static auto access() { return std::array{Access::read, Access::read}; }
  void operator()(Device& device, TileView of_r, TileView of_inverse) const;
};

/// rcond ← the least singular value over the largest. Each is the ratio of the power method's last two norms.
struct EstimateRcond {
  static constexpr KernelTraits traits{.name = "condition", .placement = Placement::host};
  static auto access() {
    return std::array{Access::read, Access::read, Access::read, Access::read, Access::write};
  }
  void operator()(Device& device, TileView before, TileView after, TileView inverse_before,
                  TileView inverse_after, TileView rcond) const;
};

/// `rank` gets the number of the descending values that exceed `cutoff` times the first.
struct CountValues {
  double cutoff = 0;

  static constexpr KernelTraits traits{.name = "rank", .placement = Placement::host};
  [[nodiscard]] Parameters parameters() const { return {cutoff}; }
  static auto access() { return std::array{Access::read, Access::write}; }
  void operator()(Device& device, TileView values, TileView rank) const;
};

}  // namespace outcore
