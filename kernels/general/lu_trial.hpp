#pragma once

#include "kernels/kernel.hpp"

// The kernels that judge an LU factorization. The trial is a slice of right-hand sides: random probes Z in
// its left half and op(A) Z in its right half, so that its solution is op(A)⁻¹ Z beside Z itself.
namespace outcore {

inline constexpr Index trial_probes = 8;

/// The scales of the probes in the trial's halves, as RandomProbes takes them.
struct TrialScales {
  double left = 1;
  double right = 1;
};

/// The left half gets its probes, and the right half zeros.
struct StartTrial {
  TrialScales scales;

  static constexpr KernelTraits traits{.name = "probe", .placement = Placement::host};
  static auto access() { return std::array{Access::write}; }
  void operator()(Device& device, TileView trial) const;
};

/// The right half += slice · z, where z has the probes' rows for the slice's columns.
struct AddToTrial {
  static constexpr KernelTraits traits{.name = "gemm"};
  static auto access() { return std::array{Access::read, Access::read, Access::update}; }
  static double flops(TileView slice, TileView z, TileView /*trial*/) {
    return 2 * volume(slice.rows, slice.cols, z.cols);
  }
  void operator()(Device& device, TileView slice, TileView z, TileView trial) const {
    device.gemm(Op::none, Op::none, 1, slice, z, 1, trial.columns(trial_probes, trial_probes));
  }
};

/// Device::measure_columns.
struct MeasureColumns {
  Index height = 0;

  static constexpr KernelTraits traits{.name = "measure"};
  static auto access() { return std::array{Access::read, Access::write}; }
  void operator()(Device& device, TileView slice, TileView largest) const {
    device.measure_columns(slice, height, largest);
  }
};

/// From the largest entry of each column in A and in U, raises `growth` to their ratio and `largest` to A's.
struct NoteGrowth {
  static constexpr KernelTraits traits{.name = "growth", .placement = Placement::host};
  static auto access() { return std::array{Access::read, Access::read, Access::update, Access::update}; }
  void operator()(Device& device, TileView of_a, TileView of_u, TileView growth, TileView largest) const;
};

/// From the solved trial: `condition` ← ‖A⁻¹‖₂ times the larger of two lower bounds on ‖A‖₂, which are the
/// largest entry and the Frobenius norm over √n; `error` ← the relative error of the right half, in the
/// maximum norm. `norm` has the Frobenius norm over `balance` squared. What has overflowed gives Inf.
struct JudgeTrial {
  TrialScales scales;
  double balance = 1;

  static constexpr KernelTraits traits{.name = "condition", .placement = Placement::host};
  static auto access() {
    return std::array{Access::update, Access::read, Access::read, Access::write, Access::write};
  }
  void operator()(Device& device, TileView trial, TileView norm, TileView largest, TileView condition,
                  TileView error) const;
};

}  // namespace outcore
