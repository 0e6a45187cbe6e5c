#pragma once

#include "linalg/common/operation.hpp"
#include "linalg/eigh/eigh.hpp"

namespace outcore {

namespace option {
inline constexpr TypedOption<std::optional<Index>> smallest{"smallest", "K", "only the K smallest"};
inline constexpr TypedOption<bool> certify{"certify", "", "prove that no eigenvalue was missed"};
}  // namespace option

/// The first input of these operations is a Hermitian A, and the second, if any, is a metric B.
class SpectralOperation : public Operation {
 protected:
  explicit SpectralOperation(const Invocation& call);

  [[nodiscard]] bool has_metric() const { return inputs.size() > 1; }
  std::optional<TiledMatrix> solve(Graph& graph, const EighOutlets& outlets) const;
  /// Call it once `problem` is final.
  void describe_workload();
  /// Checks A V − B V Λ and Vᴴ B V − I.
  Residuals verify_pairs(Graph& graph, const ProductFactor& values, const ProductFactor& v) const;

  EighProblem problem;
};

/// This is `eigh` by the direct method.
class Eigh : public SpectralOperation {
 public:
  explicit Eigh(const Invocation& call);

  Submission submit(Graph& graph, const std::vector<Outlet>& outlets) const override;
  [[nodiscard]] long double expected_size(const PassContext& pass) const override;
  Residuals verify(Graph& graph, const std::vector<ProductFactor>& found) const override;

 protected:
  bool wants_largest;

 private:
  void add_cutoff_to_workload();
  [[nodiscard]] EighProblem problem_of_rank(Index rank) const;
  [[nodiscard]] Range places_in_interval(const std::vector<double>& values) const;

  std::optional<Interval> interval_;
  std::optional<double> rcond_;
};

}  // namespace outcore
