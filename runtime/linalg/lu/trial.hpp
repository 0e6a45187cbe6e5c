#pragma once

#include <map>

#include "kernels/kernel.hpp"
#include "linalg/common/condition.hpp"
#include "linalg/lu/slices.hpp"

namespace outcore {

// The kernels that judge an LU factorization. The trial is a slice of right-hand sides: random probes Z in
// its left half and op(A) Z in its right half, so that its solution is op(A)⁻¹ Z beside Z itself.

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
  [[nodiscard]] Parameters parameters() const { return {height}; }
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

/// Measures how far an LU factorization can be trusted: the growth of its entries, and the error in the
/// solution of a trial system op(A) X = op(A) Z, whose answer is known. Partial pivoting has no useful bound
/// on its backward error, so a condition number alone would either miss singular matrices or raise false
/// alarms.
///
/// The trial is one slice, which the caller takes through both substitutions beside its own.
class LuTrial {
 public:
  LuTrial(Graph& graph, const ConditionEstimate& estimate, Index order, DType dtype, Op op);

  [[nodiscard]] Op op() const { return op_; }
  [[nodiscard]] Slice slice() const { return {trial_}; }

  /// Takes each slice while it still holds A. `z` has the probes of the estimate's norm.
  void add_original(const Slice& slice, Tile z);
  /// Takes each slice once it holds its columns of U.
  void add_factored(const Slice& slice);

  /// Must follow the substitutions.
  void judge(FigureTiles& found) &&;

 private:
  Graph& graph_;
  Op op_;
  double balance_;
  Tile norm_;
  TrialScales scales_;
  Tile trial_;
  TiledMatrix growth_ = graph_.zeros({1, 1}, DType::f64);
  TiledMatrix largest_ = graph_.zeros({1, 1}, DType::f64);
  std::map<Index, Tile> largest_of_a_;  // The key is the first column of a slice that is not yet factored.
};

}  // namespace outcore
