#pragma once

#include <map>

#include "algorithms/condition.hpp"
#include "algorithms/lu/slices.hpp"
#include "kernels/general/lu_trial.hpp"

namespace outcore {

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

  /// After the substitutions.
  void judge(Conditioning& found) &&;

 private:
  Graph& graph_;
  Op op_;
  double balance_;
  Tile norm_;
  TrialScales scales_;
  Tile trial_;
  TiledMatrix growth_ = graph_.zeros({1, 1}, DType::f64);
  TiledMatrix largest_ = graph_.zeros({1, 1}, DType::f64);
  std::map<Index, Tile> largest_of_a_;  // for each slice that is not yet factored, by its first column
};

}  // namespace outcore
