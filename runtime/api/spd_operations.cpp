#include "api/spd_operations.hpp"

#include <cmath>

#include "algorithms/cholesky.hpp"
#include "algorithms/inverse.hpp"
#include "algorithms/solve.hpp"
#include "api/demands.hpp"
#include "io/magnitudes.hpp"
#include "kernels/checks.hpp"

namespace outcore {
namespace {

/// Its first input is a positive definite A, or A's factor.
class SpdOperation : public SingleResultOperation {
 public:
  void prepare(const Allowance& allowance) final {
    Operation::prepare(allowance);
    magnitude_ = leading_magnitude(*inputs[0]);
  }

  [[nodiscard]] long double expected_size(const Allowance& allowance) const final {
    return needs_conditioning ? size_of_solution(allowance) : 0;
  }

 protected:
  SpdOperation(const Job& job, Assume assume, const std::shared_ptr<const Source>& a, DType dtype)
      : order(order_of(job, a->info())), is_factored_(assume == Assume::cholesky) {
    needs_conditioning = job.command != "cholesky";
    add_system(job, a,
               {.dtype = dtype,
                .structure = is_factored_ ? Structure::triangular : Structure::hermitian,
                .triangle = job.triangle,
                .if_general = needs_conditioning ? "pass --assume general" : "factor it with lu"});
    // Half way through a factorization, a quarter of the matrix is still to be used.
    workload.least_kept = is_factored_ ? 0 : volume(order, order, 1) / 5;
    if (!is_factored_)
      workload.demand = [n = order, dtype](const Room& room) {
        return demand_of_cholesky_condition(n, dtype, room);
      };
    workload.extent = {order, order, order};
    workload.flops = is_factored_ ? 0 : third_of_cube();
  }

  [[nodiscard]] double third_of_cube() const {
    return flop_weight(workload.dtype) * volume(order, order, order) / 3;
  }

  TiledMatrix factor(Graph& graph, const Outlet& outlet = {}) {
    TiledFactor result =
        is_factored_ ? adopt_factor(graph, load(graph, 0)) : factor_and_estimate(graph, outlet);
    logdet = std::move(result.logdet);
    return std::move(result.l);
  }

  /// The scaled size of A · Π x − right, where no factors on the right stand for the identity.
  double residual_of_system(Graph& graph, const std::vector<Factor>& x, std::vector<Factor> right) const {
    const TiledMatrix a = load(graph, 0);
    std::vector<Factor> left{{&a}};
    if (is_factored_) left.push_back({&a, Op::adjoint});
    left.insert(left.end(), x.begin(), x.end());
    return scaled_residual(graph, {{.factors = left, .sets_scale = true}, {-1, std::move(right)}});
  }

  Index order;

 private:
  TiledFactor factor_and_estimate(Graph& graph, const Outlet& outlet) {
    const CholeskyCondition condition(graph, order, workload.dtype, magnitude_);
    const auto on_final = [&](Tile l) {
      condition.add(l);
      outlet.on_final(l);
    };
    // A general solver does not take one triangle for the whole matrix.
    const Reading& reading = inputs[0]->reading();
    const bool is_whole = !reading.triangle || inputs[0]->info().is_hermitian;
    const CheckPotrf check{.if_indefinite = is_whole ? reading.if_general : ""};
    TiledFactor result = cholesky(graph, load(graph, 0), {on_final, outlet.keep}, check);
    conditioning = condition.finish();
    return result;
  }

  bool is_factored_;
  double magnitude_ = 0;
};

class Cholesky final : public SpdOperation {
 public:
  Cholesky(const Job& job, const Sources& sources, DType dtype)
      : SpdOperation(job, Assume::spd, sources[0], dtype) {
    // |L(i, j)|² ≤ A(i, i) for a definite A, so an overflow is a sign that it is not, and a later pivot says
    // so.
    results.push_back({{.shape = {order, order},
                        .structure = Structure::triangular,
                        .as_adjoint = job.upper,
                        .can_overflow = false}});
    // The residual is scaled by n ε, but rounding errors add up like √n. With the general limit, a factor of
    // order 1,000 would pass in f32 with three correct digits.
    const auto n = static_cast<double>(std::max<Index>(order, 1));
    verify_limit = std::min(residual_limit, (100 + 8 * std::sqrt(n)) / n);
  }

  TiledMatrix compute(Graph& graph, const Outlet& outlet) override { return factor(graph, outlet); }

  double verify(Graph& graph, const Factor& l) override {
    const TiledMatrix a = load(graph, 0);
    return scaled_residual(graph, {{.factors = {{&a}}, .sets_scale = true}, {-1, {l, l.with(Op::adjoint)}}});
  }
};

class Inverse final : public SpdOperation {
 public:
  Inverse(const Job& job, const Sources& sources, DType dtype)
      : SpdOperation(job, job.assume, sources[0], dtype) {
    results.push_back({{.shape = {order, order}, .structure = Structure::hermitian}});
    workload.flops += 2 * third_of_cube();
  }

  TiledMatrix compute(Graph& graph, const Outlet& outlet) override {
    return triangular_gram(graph, invert_triangular(graph, factor(graph)), outlet);
  }

  double verify(Graph& graph, const Factor& x) override { return residual_of_system(graph, {x}, {}); }
};

class DiagonalOfInverse final : public SpdOperation {
 public:
  DiagonalOfInverse(const Job& job, const Sources& sources, DType dtype)
      : SpdOperation(job, job.assume, sources[0], dtype), will_verify_(job.verify) {
    results.push_back({{.shape = {order, 1}, .is_vector = true}});
    workload.flops += third_of_cube();
  }

  TiledMatrix compute(Graph& graph, const Outlet& outlet) override {
    InverseDiagonal result = inverse_diagonal(graph, factor(graph), will_verify_, outlet);
    inverse_factor_ = std::move(result.inverse_factor);
    return std::move(result.diagonal);
  }

  /// A diagonal alone satisfies no equation, so this checks the X = L⁻¹ whose column norms it is.
  double verify(Graph& graph, const Factor& /*diagonal*/) override {
    const Factor x{.matrix = &inverse_factor_.value(), .reloadable = false};
    return residual_of_system(graph, {x.with(Op::adjoint), x}, {});
  }

 private:
  bool will_verify_;
  std::optional<TiledMatrix> inverse_factor_;
};

class Solve final : public SpdOperation {
 public:
  Solve(const Job& job, const Sources& sources, DType dtype)
      : SpdOperation(job, job.assume, sources[0], dtype) {
    const SourceInfo& b = sources[1]->info();
    add_right_side(sources[1]);
    results.push_back({{.shape = b.shape, .is_vector = b.is_vector}});
    workload.extent.cols = std::max(order, b.shape.cols);
    workload.flops += 2 * flop_weight(dtype) * volume(order, order, b.shape.cols);
  }

  TiledMatrix compute(Graph& graph, const Outlet& outlet) override {
    TiledMatrix l = factor(graph);
    return solve_with_factor(graph, std::move(l), load(graph, 1), outlet);
  }

  double verify(Graph& graph, const Factor& x) override {
    const TiledMatrix b = load(graph, 1);
    return residual_of_system(graph, {x}, {{&b}});
  }
};

}  // namespace

std::unique_ptr<Operation> make_cholesky(const Job& job, const Sources& sources, DType dtype) {
  return std::make_unique<Cholesky>(job, sources, dtype);
}

std::unique_ptr<Operation> make_inverse(const Job& job, const Sources& sources, DType dtype) {
  if (job.diagonal) return std::make_unique<DiagonalOfInverse>(job, sources, dtype);
  return std::make_unique<Inverse>(job, sources, dtype);
}

std::unique_ptr<Operation> make_solve(const Job& job, const Sources& sources, DType dtype) {
  return std::make_unique<Solve>(job, sources, dtype);
}

}  // namespace outcore
