#include <cmath>
#include <limits>

#include "io/magnitudes.hpp"
#include "kernels/arithmetic.hpp"
#include "kernels/tile/scalar.hpp"
#include "linalg/common/elementwise_tasks.hpp"
#include "linalg/eigh/operation.hpp"
#include "linalg/eigh/value_tasks.hpp"
#include "linalg/operations.hpp"

namespace outcore {
namespace {

/// Forms the Hermitian V diag(d) Vᴴ for a real column d, in n³ flops: X(i, j) = Σₖ V(i, k) Y(j, k)ᴴ with Y =
/// V diag(d). A tile of Y lives only from its first use to its last.
TiledMatrix compose(Graph& graph, const TiledMatrix& v, const TiledMatrix& d, bool keep_vectors,
                    const Outlet& outlet) {
  const Index n = v.tile_rows();
  const TiledMatrix y = graph.create(v.shape(), v.dtype());
  TiledMatrix x = graph.create(v.shape(), v.dtype()).as(Structure::hermitian);

  graph.begin_stage("compose");
  graph.for_each({n, n, n}, [&](Index i, Index j, Index k) {
    if (j > i) return;
    if (i == j) graph.submit(MultiplyByDiagonal{Side::right}, d(k, 0), v(j, k), y(j, k));
    graph.submit(Gemm{.op_b = Op::adjoint, .beta = k == 0 ? 0.0 : 1.0, .accuracy = Accuracy::normwise},
                 v(i, k), y(j, k), x(i, j));
    if (i == j && !keep_vectors) graph.discard(v(i, k));
    if (i == n - 1) graph.discard(y(j, k));
    if (k == n - 1) outlet.deliver(graph, x(i, j));
  });
  return x;
}

constexpr TypedOption<std::optional<double>> exponent{"exponent", "P", "any real number, such as -0.5"};

class Power final : public SpectralOperation {
 public:
  explicit Power(const Invocation& call)
      : SpectralOperation(call),
        raise_{call[exponent].value_or(NAN), checked_rcond(call), call.dtype},
        will_verify_(call.verify) {
    if (!std::isfinite(raise_.exponent)) {
      fail(ErrorKind::usage,
           "power needs a finite " OPTION("exponent") ", such as -0.5 for the inverse square root");
    }
    const Index n = problem.order;
    problem.with_vectors = true;
    results.push_back({.shape = {n, n}, .structure = Structure::hermitian, .rows = RowsOf::rows_of_a});
    describe_workload();
    workload.flops += flop_weight(call.dtype) * volume(n, n, n);
  }

  Submission submit(Graph& graph, const std::vector<Outlet>& outlets) const override {
    FigureTiles figures;
    std::optional<TiledMatrix> rounded_values;
    std::optional<TiledMatrix> rounded_powers;
    const auto raise = [&](Tile values) {
      const Tile powers = graph.create_tile(values.matrix->shape, DType::f64);
      const Tile rcond = figures.rcond.emplace(graph.create({1, 1}, DType::f64))(0, 0);
      const Tile rank = figures.rank.emplace(graph.create({1, 1}, DType::f64))(0, 0);
      graph.submit(raise_, values, powers, rank, rcond);
      rounded_values = round_values(graph, values, problem.dtype);
      rounded_powers = round_values(graph, powers, problem.dtype);
      graph.discard(values);
      graph.discard(powers);
    };
    TiledMatrix v = solve(graph, {raise}).value();
    TiledMatrix x = compose(graph, v, rounded_powers.value(), will_verify_, outlets.front());
    return {
        list_of(std::move(x), std::move(v), std::move(rounded_values.value()), std::move(*rounded_powers)),
        std::move(figures)};
  }

  /// The largest eigenvalue is from 1 to n times the largest entry, and this takes the smaller power.
  [[nodiscard]] long double expected_size(const PassContext& pass) const override {
    const long double largest = largest_entry(*inputs[0], pass);
    if (largest == 0) return 0;
    return std::max(std::pow(largest * (raise_.exponent < 0 ? problem.order : 1), raise_.exponent),
                    std::numeric_limits<long double>::min());
  }

  /// A real power satisfies no polynomial equation, so this checks the pairs, and that X is made of them.
  Residuals verify(Graph& graph, const std::vector<ProductFactor>& found) const override {
    const ProductFactor& v = found[1];
    const ProductFactor powers = found[3].as_diagonal();
    Residuals residuals = verify_pairs(graph, found[2], v);
    const double composed =
        scaled_residual(graph, {{1, {v, powers, v.with(Op::adjoint)}, true}, {-1, {found[0]}}});
    residuals.residual = max_or_nan(residuals.residual, composed);
    return residuals;
  }

 private:
  RaiseValues raise_;
  bool will_verify_;
};

}  // namespace

Declaration declare_power() {
  return {"power",
          1,
          "A " OPTION("exponent=") "P -o X",
          "a real power of a Hermitian matrix",
          {exponent, option::rcond, option::triangle, option::jitter, option::jitter_relative, option::math},
          construct<Power>};
}

}  // namespace outcore
