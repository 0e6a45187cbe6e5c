#pragma once

#include "linalg/common/operation.hpp"
#include "linalg/svd/svd.hpp"

namespace outcore {

namespace option {
inline constexpr TypedOption<bool> hermitian{"hermitian", "",
                                             "A is Hermitian, and only its lower triangle is read"};
}  // namespace option

/// Returns the call with its inputs as the options `hermitian`, `center` and `standardize` make them.
Invocation with_prepared_inputs(Invocation call);

/// Returns an operation that only finds the rank: the number of singular values above `cutoff` times the
/// largest.
std::unique_ptr<Operation> find_rank(const Invocation& call, double cutoff);

/// The first input of these operations is any A. They work on the taller of A and Aᴴ.
class SingularOperation : public Operation {
 protected:
  explicit SingularOperation(const Invocation& call)
      : shape(call.info(0).shape), to_tall(shape.rows < shape.cols ? Op::adjoint : Op::none) {
    add_input(call.sources[0], {call.dtype});
    problem = {apply(to_tall, shape), call.dtype, std::min(shape.rows, shape.cols), true, true};
  }

  /// Call it once `problem` is final. The tall matrix's Q will multiply `columns` columns.
  void describe_workload(Index columns) {
    const auto [m, n] = problem.shape;
    const Index vectors = problem.wanted * ((problem.with_u ? 1 : 0) + (problem.with_v ? 1 : 0));
    workload.flops = flop_weight(problem.dtype) * (volume(n, n, 8 * n + 12 * vectors) / 3 +
                                                   (m == n ? 0 : volume(m, n, 2 * n + 4 * columns)));
    workload.extent = {std::max(m, 2 * n), std::max(columns, 2 * n), 2 * n};
    workload.shapes.push_back({2 * n, 2 * n});
    workload.shapes.push_back({m, columns});
    workload.elements += volume(n, n + (vectors > 0 ? 2 * n + vectors : 0), 1);
    workload.least_held = volume(n, n, 1) / 2;
    workload.revisits_matrix = true;
    workload.one_tile_order = &DeviceProfile::one_tile_svd;
    workload.demand = std::bind_front(&SvdProblem::demand, problem, columns);
  }

  Shape shape;
  Op to_tall;
  SvdProblem problem;
};

/// This is `svd` by the direct method.
class SingularValues : public SingularOperation {
 public:
  /// With a cutoff, it also counts the values above that share of the largest, as the rank.
  explicit SingularValues(const Invocation& call, std::optional<double> cutoff = std::nullopt);

  Submission submit(Graph& graph, const std::vector<Outlet>& outlets) const override;
  Residuals verify(Graph& graph, const std::vector<ProductFactor>& found) const override;

 protected:
  bool with_u;
  bool with_vh;

 private:
  bool completes_;  // The tall matrix's U is made square.
  std::optional<double> cutoff_;
};

}  // namespace outcore
