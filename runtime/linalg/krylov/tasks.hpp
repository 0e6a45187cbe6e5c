#pragma once

#include "kernels/kernel.hpp"

namespace outcore {

/// w += A x for a Hermitian diagonal tile with zeros above its diagonal. `work` has the shape of A.
struct MultiplyHermitianTile {
  static constexpr KernelTraits traits{.name = "hemm"};
  static auto access() { return std::array{Access::read, Access::read, Access::write, Access::update}; }
  static double flops(TileView a, TileView x, TileView /*work*/, TileView /*w*/) {
    return 2 * volume(a.rows, a.cols, x.cols);
  }
  void operator()(Device& device, TileView a, TileView x, TileView work, TileView w) const;
};

/// One column of the f64 tile `largest` ← the largest real or imaginary part in each column of w.
struct MeasureBlockTile {
  Index column = 0;

  static constexpr KernelTraits traits{.name = "measure"};
  [[nodiscard]] Parameters parameters() const { return {column}; }
  [[nodiscard]] auto access() const {
    return std::array{Access::read, column == 0 ? Access::write : Access::update};
  }
  void operator()(Device& device, TileView w, TileView largest) const {
    device.measure_columns(w, w.rows, largest.columns(column, 1));
  }
};

/// scale ← the identity times the power of two that brings the largest entry of `largest` to about 1.
struct ChooseScale {
  static constexpr KernelTraits traits{.name = "scale", .placement = Placement::host};
  static auto access() { return std::array{Access::read, Access::write}; }
  void operator()(Device& device, TileView largest, TileView scale) const;
};

/// Throws unless the tile is finite. It counts as changing the tile, so that a solver waits for it.
struct CheckGram {
  static constexpr KernelTraits traits{.name = "check result", .placement = Placement::host};
  static auto access() { return std::array{Access::update}; }
  void operator()(Device& device, TileView gram) const;
};

/// From the eigenpairs (λ, U) of Xᴴ X: U ← U λ^(−1/2), where each λ is first raised to what rounding leaves
/// of it. The diagonal `noise` weighs RandomProbes of X's shape to the size of the rounding errors in X U.
struct WeighDirections {
  Index rows = 1;  ///< X has this many.

  static constexpr KernelTraits traits{.name = "weigh", .placement = Placement::host};
  static auto access() { return std::array{Access::update, Access::read, Access::read, Access::write}; }
  void operator()(Device& device, TileView u, TileView values, TileView status, TileView noise) const;
};

/// A diagonal tile of the projected matrix ← its part of diag(values).
struct SetRitzValues {
  static constexpr KernelTraits traits{.name = "set", .placement = Placement::host};
  static auto access() { return std::array{Access::read, Access::write}; }
  void operator()(Device& device, TileView values, TileView t) const;
};

/// b ← the first columns of a, or the first rows if b is an f64 column of values; in reverse if asked.
struct TakeLeading {
  bool of_values = false;
  bool reverses = false;

  static constexpr KernelTraits traits{.name = "copy", .placement = Placement::host};
  [[nodiscard]] Parameters parameters() const { return {of_values, reverses}; }
  static auto access() { return std::array{Access::read, Access::write}; }
  void operator()(Device& device, TileView a, TileView b) const;
};

/// Counts the rows of w by the exponent of their largest entry, in an f64 column. Rows of zeros do not count.
struct CountRowSizes {
  static constexpr Index least_exponent = -1074;
  static constexpr Index exponents = 1024 - least_exponent;

  static constexpr KernelTraits traits{.name = "measure", .placement = Placement::host};
  static auto access() { return std::array{Access::read, Access::update}; }
  void operator()(Device& device, TileView w, TileView counts) const;
};

/// The places in an f64 column that says how far an iteration has come.
namespace progress {
inline constexpr Index norm = 0;         ///< This is the largest magnitude of any Ritz value so far.
inline constexpr Index last_value = 1;   ///< This is the last of the wanted Ritz values.
inline constexpr Index least_value = 2;  ///< This is the least magnitude among those.
inline constexpr Index residual = 3;     ///< This is the largest of their residuals.
/// A's largest row or column is about this many times as large as its smallest twentieth.
inline constexpr Index grading = 4;
/// The largest relative residual of each recent round follows, the newest first.
inline constexpr Index history = 5;
inline constexpr Index size = history + 5;
}  // namespace progress

/// Raises progress::grading in `record` to what the counts of CountRowSizes show.
struct RecordGrading {
  static constexpr KernelTraits traits{.name = "measure", .placement = Placement::host};
  static auto access() { return std::array{Access::read, Access::update}; }
  void operator()(Device& device, TileView counts, TileView record) const;
};

/// Adds a round to the progress column `record`, from the round's Ritz values and the Gram matrix of its
/// residuals times `scale`.
struct RecordRound {
  Index wanted = 1;
  /// A residual is relative to its Ritz value, or to this share of ‖A‖₂ if that is larger.
  double least_share = 1;

  static constexpr KernelTraits traits{.name = "check convergence", .placement = Placement::host};
  static auto access() { return std::array{Access::read, Access::read, Access::read, Access::update}; }
  void operator()(Device& device, TileView values, TileView gram, TileView scale, TileView record) const;
};

}  // namespace outcore
