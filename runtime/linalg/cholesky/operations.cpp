#include "linalg/operations.hpp"

#include <cmath>

#include "linalg/cholesky/cholesky.hpp"
#include "linalg/cholesky/condition.hpp"
#include "linalg/cholesky/inverse.hpp"
#include "linalg/cholesky/solve.hpp"
#include "linalg/common/check_tasks.hpp"

namespace outcore {
namespace {

constexpr TypedOption<bool> upper{"upper", "", "write the upper factor U, with A = U^H U"};

/// With "auto", the first attempt has no jitter. The next ones have these powers of ten times the mean
/// diagonal entry: from one that rounding all but swallows, up to 1.
std::optional<int> automatic_exponent(const Invocation& call) {
  if (!call.is_automatic(option::jitter)) return std::nullopt;
  return (is_double_precision(call.dtype) ? -17 : -9) + call.fallbacks;
}

/// The first input of these operations is a positive definite A, or A's Cholesky factor.
class SpdOperation : public Operation {
 public:
  [[nodiscard]] std::optional<Fallback> fall_back(const Error& error, const Ranks& ranks) const override {
    const bool is_indefinite = dynamic_cast<const NotPositiveDefinite*>(&error) != nullptr ||
                               dynamic_cast<const MethodFailed*>(&error) != nullptr;
    return ranks.any(is_indefinite) && jitter_exponent_.value_or(0) < 0 ? std::optional(Fallback{})
                                                                        : std::nullopt;
  }

 protected:
  SpdOperation(const Invocation& call, bool inverts)
      : order(order_of(call)),
        is_factored_(call[option::assume] == Assume::cholesky),
        jitter_exponent_(automatic_exponent(call)) {
    const double share = jitter_exponent_ && call.fallbacks > 0 ? std::pow(10.0, *jitter_exponent_) : 0;
    if (share > 100 * static_cast<double>(order) * epsilon_of(call.dtype)) {
      doubt = fmt::format(
          "the matrix needed a jitter of {:.0e} times its mean diagonal entry, which is more than rounding "
          "explains: it is indefinite, and the result is that of another matrix",
          share);
    }
    applies_inverse = needs_conditioning = inverts;
    add_system(call,
               {.dtype = call.dtype,
                .structure = is_factored_ ? Structure::triangular : Structure::hermitian,
                .triangle = call[option::triangle],
                .if_general = inverts ? "pass " OPTION("assume=") "general" : "factor it with lu"},
               share);
    // Half way through a factorization, a quarter of the matrix is still to be used.
    workload.least_held = is_factored_ ? 0 : volume(order, order, 1) / 5;
    if (!is_factored_) workload.demand = std::bind_front(CholeskyCondition::demand, order, call.dtype);
    workload.extent = {order, order, order};
    workload.flops = is_factored_ ? 0 : third_of_cube();
  }

  [[nodiscard]] bool is_factored() const { return is_factored_; }

  [[nodiscard]] double third_of_cube() const {
    return flop_weight(workload.dtype) * volume(order, order, order) / 3;
  }

  TiledMatrix factor(Graph& graph, FigureTiles& figures, const Outlet& outlet = {}) const {
    TiledFactor result =
        is_factored_ ? adopt_factor(graph, load(graph, 0), {"Factor the matrix again with " OPTION("jitter")})
                     : factor_and_estimate(graph, figures, outlet);
    figures.logdet = std::move(result.logdet);
    return std::move(result.l);
  }

  /// Returns the scaled size of A · Π x − right. An empty `right` stands for the identity.
  Residuals residual_of_system(Graph& graph, const std::vector<ProductFactor>& x,
                               std::vector<ProductFactor> right) const {
    const TiledMatrix a = load(graph, 0);
    std::vector<ProductFactor> left{{&a}};
    if (is_factored_) left.push_back({&a, Op::adjoint});
    left.insert(left.end(), x.begin(), x.end());
    return {scaled_residual(graph, {{.factors = left, .sets_scale = true}, {-1, std::move(right)}})};
  }

  Index order;

 private:
  TiledFactor factor_and_estimate(Graph& graph, FigureTiles& figures, const Outlet& outlet) const {
    const CholeskyCondition condition(graph, order, workload.dtype, magnitude);
    const auto on_final = [&](Tile l) {
      condition.add(l);
      outlet.on_final(l);
    };
    // A general solver does not take one triangle for the whole matrix.
    const Reading& reading = inputs[0]->reading();
    const bool is_whole = !reading.triangle || inputs[0]->info().is_hermitian;
    const CheckPotrf check{.if_indefinite = is_whole ? reading.if_general : "",
                           .has_largest_jitter = jitter_exponent_ == 0};
    TiledFactor result = cholesky(graph, load(graph, 0), {on_final, outlet.keep}, check);
    figures = condition.finish();
    return result;
  }

  bool is_factored_;
  std::optional<int> jitter_exponent_;
};

class Cholesky final : public SpdOperation {
 public:
  explicit Cholesky(const Invocation& call) : SpdOperation(call, false) {
    // |L(i, j)|² ≤ A(i, i) for a definite A, so an overflow is a sign that it is not, and a later pivot says
    // so.
    results.push_back({.shape = {order, order},
                       .structure = Structure::triangular,
                       .as_adjoint = call[upper],
                       .can_overflow = false,
                       .rows = RowsOf::rows_of_a});
    holds_one_triangle = workload.prefers_large_tiles = true;
    // The residual is scaled by n ε, but rounding errors add up like √n. With the general limit, a factor of
    // order 1,000 would pass in f32 with three correct digits.
    const auto n = static_cast<double>(std::max<Index>(order, 1));
    verify_limit = std::min(residual_limit, (100 + 8 * std::sqrt(n)) / n);
  }

  Submission submit(Graph& graph, const std::vector<Outlet>& outlets) const override {
    FigureTiles figures;
    return {list_of(factor(graph, figures, outlets[0])), std::move(figures)};
  }

  Residuals verify(Graph& graph, const std::vector<ProductFactor>& found) const override {
    const TiledMatrix a = load(graph, 0);
    return {scaled_residual(graph, {{1, {{&a}}, true}, {-1, {found[0], found[0].with(Op::adjoint)}}})};
  }
};

class Inverse final : public SpdOperation {
 public:
  explicit Inverse(const Invocation& call) : SpdOperation(call, true) {
    results.push_back(
        {.shape = {order, order}, .structure = Structure::hermitian, .rows = RowsOf::rows_of_a});
    holds_one_triangle = true;
    workload.flops += 2 * third_of_cube();
  }

  Submission submit(Graph& graph, const std::vector<Outlet>& outlets) const override {
    FigureTiles figures;
    TiledMatrix inverse_factor = invert_triangular(graph, factor(graph, figures));
    return {list_of(triangular_gram(graph, std::move(inverse_factor), outlets[0])), std::move(figures)};
  }

  Residuals verify(Graph& graph, const std::vector<ProductFactor>& found) const override {
    return residual_of_system(graph, {found[0]}, {});
  }
};

class DiagonalOfInverse final : public SpdOperation {
 public:
  explicit DiagonalOfInverse(const Invocation& call) : SpdOperation(call, true), will_verify_(call.verify) {
    results.push_back({.shape = {order, 1}, .is_vector = true, .rows = RowsOf::rows_of_a});
    workload.flops += third_of_cube();
  }

  Submission submit(Graph& graph, const std::vector<Outlet>& outlets) const override {
    FigureTiles figures;
    auto [diagonal, x] = inverse_diagonal(graph, factor(graph, figures), will_verify_, outlets[0]);
    return {list_of(std::move(diagonal), std::move(x)), std::move(figures)};
  }

  /// A diagonal alone satisfies no equation, so this checks the X = L⁻¹ whose column norms it is.
  Residuals verify(Graph& graph, const std::vector<ProductFactor>& found) const override {
    return residual_of_system(graph, {found[1].with(Op::adjoint), found[1]}, {});
  }

 private:
  bool will_verify_;
};

class Solve final : public SpdOperation {
 public:
  explicit Solve(const Invocation& call) : SpdOperation(call, true) {
    const SourceInfo& b = call.info(1);
    add_right_side(call);
    results.push_back({.shape = b.shape, .is_vector = b.is_vector, .rows = RowsOf::rows_of_a_and_b});
    workload.extent.cols = std::max(order, b.shape.cols);
    workload.flops += 2 * flop_weight(call.dtype) * volume(order, order, b.shape.cols);
  }

  Submission submit(Graph& graph, const std::vector<Outlet>& outlets) const override {
    FigureTiles figures;
    // A narrow B meets each tile of L as that becomes final, which saves a pass over L.
    if (!is_factored() && 8 * results[0].shape.cols <= graph.sizing().tile && results[0].shape.cols > 0 &&
        cholesky_version(graph) >= 3) {
      TiledMatrix y = load(graph, 1);
      TiledMatrix l = factor(graph, figures, {[&](Tile tile) { substitute_with_tile(graph, tile, y); }});
      return {list_of(substitute(graph, std::move(l), Op::adjoint, std::move(y), outlets[0])),
              std::move(figures)};
    }
    TiledMatrix l = factor(graph, figures);
    return {list_of(solve_with_factor(graph, std::move(l), load(graph, 1), outlets[0])), std::move(figures)};
  }

  Residuals verify(Graph& graph, const std::vector<ProductFactor>& found) const override {
    const TiledMatrix b = load(graph, 1);
    return residual_of_system(graph, {found[0]}, {{&b}});
  }
};

}  // namespace

Declaration declare_cholesky() {
  return {"cholesky",
          1,
          "A -o L",
          "the lower factor with A = L L^H, and log det A",
          {upper, option::triangle, option::jitter, option::jitter_relative, option::math},
          construct<Cholesky>};
}

std::unique_ptr<Operation> inverse_by_cholesky(const Invocation& call) {
  return call[option::diagonal] ? construct<DiagonalOfInverse>(call) : construct<Inverse>(call);
}

std::unique_ptr<Operation> solve_by_cholesky(const Invocation& call) { return construct<Solve>(call); }

}  // namespace outcore
