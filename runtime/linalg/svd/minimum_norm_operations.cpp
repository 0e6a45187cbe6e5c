#include "linalg/operations.hpp"

#include <cmath>

#include "io/magnitudes.hpp"
#include "linalg/common/elementwise_tasks.hpp"
#include "linalg/common/transfer.hpp"
#include "linalg/eigh/value_tasks.hpp"
#include "linalg/product/multiply.hpp"
#include "linalg/qr/qr.hpp"
#include "linalg/svd/least_squares.hpp"
#include "linalg/svd/operation.hpp"
#include "linalg/svd/ridge.hpp"

namespace outcore {
namespace {

constexpr OptionSpec residuals_result =
    result_option("residuals", "write the squared norm of each column of A X - B");
constexpr OptionSpec values_result = result_option("singular_values", "write those of A");
constexpr TypedOption<double> ridge{"ridge", "R", "minimize |A X - B|^2 + R |X|^2 instead"};

/// Returns the problem of least squares that has the call's ridge built in.
Invocation with_ridge(Invocation call) {
  const double lambda = call[ridge];
  if (!(lambda >= 0 && std::isfinite(lambda)))
    fail(ErrorKind::usage, OPTION("ridge") " must be finite and not negative, and {} is not", lambda);
  if (!is_double_precision(call.dtype) && lambda > std::numeric_limits<float>::max())
    fail(ErrorKind::usage, "the ridge {} overflows {}", lambda, name_of(call.dtype));
  check_right_side(call.info(0), call.info(1));
  const auto [m, n] = call.info(0).shape;
  if (lambda == 0 || m == 0 || n == 0) return call;
  call.sources[0] = extended(call.sources[0], m < n ? Shape{m, n + m} : Shape{m + n, n}, std::sqrt(lambda));
  if (m >= n) call.sources[1] = extended(call.sources[1], {m + n, call.info(1).shape.cols}, 0);
  return call;
}

class MinimumNormOperation : public SingularOperation {
 public:
  void prepare(const PassContext& pass) final {
    Operation::prepare(pass);
    const bool has_b = inputs.size() > 1;
    const Op op = has_b ? to_tall : Op::adjoint;
    *scales_ = MinimumNormScales::of(
        row_exponents(*inputs[0], to_tall == Op::none ? Op::transpose : Op::none, pass),
        op == Op::none ? row_exponents(*inputs[1], Op::transpose, pass) : Scales::Exponents{}, op);
  }

  [[nodiscard]] std::optional<Fallback> fall_back(const Error& error, const Ranks& ranks) const final {
    if (auto smaller_tiles = Operation::fall_back(error, ranks)) return smaller_tiles;
    const bool needs_svd = ranks.any(dynamic_cast<const MethodFailed*>(&error) != nullptr);
    return needs_svd && expects_full_rank_ ? std::optional(Fallback{}) : std::nullopt;
  }

  [[nodiscard]] bool leaves_doubt(const Figures& own) const final {
    return has_default_cutoff_ && own.rank < static_cast<double>(problem.wanted);
  }

  /// Finds the rank that A has once its columns have equal norms, unless they nearly have already.
  [[nodiscard]] std::unique_ptr<Operation> second_opinion(const PassContext& pass) const final {
    if (!has_default_cutoff_) return nullptr;
    Scales::Exponents exponents = column_norm_exponents(*inputs[0], pass);
    int least = -exponent_of_zero;
    int most = exponent_of_zero;
    for (std::int16_t& exponent : exponents) {
      if (exponent != exponent_of_zero) least = std::min<int>(least, exponent);
      most = std::max<int>(most, exponent);
      exponent = static_cast<std::int16_t>(exponent == exponent_of_zero ? 0 : -exponent);
    }
    if (most - least < 3) return nullptr;
    // The rounding of our QR does not grow with the rows, so this cutoff need not either.
    const double rounding = (256 + 2 * std::sqrt(problem.wanted)) * epsilon_of(problem.dtype);
    const Invocation scaled{"svd", {with_scaled_columns(inputs[0]->source(), exponents)}, problem.dtype};
    return find_rank(scaled, std::min(cutoff_, rounding));
  }

  [[nodiscard]] std::optional<std::string> settle_doubt(const Figures& own,
                                                        const Figures& scaled) const final {
    if (scaled.rank <= own.rank) return std::nullopt;
    const DType wider = promote(problem.dtype, DType::f64);
    const std::string or_widen =
        wider == problem.dtype ? "" : fmt::format(", or compute with " OPTION("dtype=") "{}", name_of(wider));
    return fmt::format(
        "the default cutoff gives {} the rank {:.0f}, but with its columns scaled to equal norms it has the "
        "rank {:.0f}, so the result leaves out a direction that the data has. {}",
        inputs[0]->info().name, own.rank.value(), scaled.rank.value(),
        scaled.rank == problem.wanted
            ? "Pass " OPTION("rcond=") "0 to keep every direction, or scale the columns"
            : "Scale the columns" + or_widen);
  }

 protected:
  explicit MinimumNormOperation(const Invocation& call) : SingularOperation(call) {
    // The default is NumPy's mε, unless that far exceeds the rounding: in f32 it is 0.1 at 10⁶ rows.
    const auto m = static_cast<double>(problem.shape.rows);
    cutoff_ = checked_rcond(call).value_or(std::min(m + 4, 100 + std::sqrt(m)) * epsilon_of(call.dtype));
    has_default_cutoff_ = !call[option::rcond];
    applies_inverse = true;
    workload.scanned_elements = volume(shape.rows, shape.cols, 1);
    // A wrong guess costs a second QR. Beside the QR of a very tall or a very narrow matrix, the SVD costs
    // nothing.
    const Index n = problem.wanted;
    expects_full_rank_ =
        call.fallbacks == 0 && !call.has(values_result) && n > 32 && problem.shape.rows <= 256 * n;
  }

  /// Q will multiply `columns` columns.
  void describe(Index columns) {
    describe_workload(columns);
    if (!expects_full_rank_) return;
    const auto [m, n] = problem.shape;
    workload.flops = flop_weight(problem.dtype) *
                     (volume(m, n, 2 * n + 4 * columns) + volume(n, n, 3 * columns - 2 * n) / 3);
  }

  MinimumNorm solve(Graph& graph, Op op, const Outlet& outlet) const {
    const auto scales = scales_each_column(graph) ? scales_ : nullptr;
    const auto load_scaled = [&](std::size_t index, Op as, const Scales& by) {
      return load(graph, index, as, scales ? std::shared_ptr<const Scales>(scales, &by) : nullptr);
    };
    std::optional<TiledMatrix> b;
    if (inputs.size() > 1) b = load_scaled(1, Op::none, scales_->b);
    return minimum_norm(graph, load_scaled(0, to_tall, scales_->a), op, std::move(b), cutoff_,
                        expects_full_rank_, scales, outlet);
  }

  /// The singular values that the cutoff drops do not count as an error.
  [[nodiscard]] Residuals allowing_for_cutoff(double residual) const {
    return {residual / std::max(1.0, cutoff_ / epsilon_of(problem.dtype) /
                                         static_cast<double>(std::max<Index>(problem.shape.rows, 1)))};
  }

 private:
  double cutoff_;
  bool has_default_cutoff_;
  bool expects_full_rank_;
  std::shared_ptr<MinimumNormScales> scales_ = std::make_shared<MinimumNormScales>();
};

class LeastSquares final : public MinimumNormOperation {
 public:
  explicit LeastSquares(const Invocation& call) : LeastSquares(call, with_ridge(call)) {}

  LeastSquares(const Invocation& call, const Invocation& extended)
      : MinimumNormOperation(extended),
        a_(std::make_shared<const Input>(call.sources[0], Reading{call.dtype})),
        b_(std::make_shared<const Input>(call.sources[1], Reading{call.dtype})),
        ridge_(call[ridge]),
        with_values_(call.has(values_result)),
        with_residuals_(call.has(residuals_result)) {
    const SourceInfo& b = call.info(1);
    add_right_side(extended);
    reported_shape = call.info(0).shape;
    results.push_back({.shape = {reported_shape->cols, b.shape.cols},
                       .is_vector = b.is_vector,
                       .rows = RowsOf::columns_of_a});
    const auto by_product = [](const OptionSpec& spec, Index count) {
      return ResultForm{
          .key = spec.key, .shape = {count, 1}, .is_vector = true, .is_real = true, .is_by_product = true};
    };
    if (with_residuals_) results.push_back(by_product(residuals_result, b.shape.cols));
    if (with_values_) results.push_back(by_product(values_result, problem.wanted));
    describe(b.shape.cols);
  }

  Submission submit(Graph& graph, const std::vector<Outlet>& outlets) const override {
    const Outlet for_x{outlets[0].on_final, outlets[0].keep || with_residuals_};
    const bool is_cropped = results[0].shape.rows < shape.cols;
    auto [x, values, figures] = solve(graph, to_tall, is_cropped ? Outlet{} : for_x);
    if (is_cropped) {
      TiledMatrix top = graph.zeros(results[0].shape, problem.dtype);
      transfer(graph, x, top, {.move = {.rows = {0, top.shape().rows}}, .on_complete = [&](Tile tile) {
                                 for_x.deliver(graph, tile);
                               }});
      x = std::move(top);
    }
    std::vector<TiledMatrix> matrices = list_of(std::move(x));
    if (with_residuals_) matrices.push_back(sum_residuals(graph, matrices[0], outlets[1]));
    if (with_values_) matrices.push_back(round_values(graph, values, problem.dtype, outlets.back()));
    return {std::move(matrices), std::move(figures)};
  }

  /// Checks the normal equations, Aᴴ (A X − B) + λ X = 0.
  Residuals verify(Graph& graph, const std::vector<ProductFactor>& found) const override {
    const TiledMatrix a = tiles_of(graph, a_);
    const TiledMatrix b = tiles_of(graph, b_);
    const ProductFactor adjoint{&a, Op::adjoint};
    std::vector<Term> terms{{1, {adjoint, {&a}, found[0]}, true}, {-1, {adjoint, {&b}}, true}};
    if (ridge_ > 0) terms.push_back({ridge_, {found[0]}, true});
    return allowing_for_cutoff(scaled_residual(graph, terms));
  }

 private:
  /// Returns the squared norm of each column of B − A X.
  TiledMatrix sum_residuals(Graph& graph, const TiledMatrix& x, const Outlet& outlet) const {
    graph.begin_stage("residuals");
    TiledMatrix sums = graph.zeros({x.shape().cols, 1}, real_type_of(x.dtype()));
    TiledMatrix copy = graph.zeros(x.shape(), x.dtype());
    transfer(graph, x, copy, {.frees_source = false});
    const auto add = [&](Tile tile) { graph.submit(AddColumnSquares{}, tile, sums(tile.j, 0)); };
    TiledMatrix b = tiles_of(graph, b_);
    multiply(graph, {.alpha = -1}, tiles_of(graph, a_), std::move(copy), std::move(b), {add, false});
    graph.for_each_tile(sums, [&](Tile tile) { outlet.deliver(graph, tile); });
    return sums;
  }

  // These two are as given, while `inputs` has the ridge built in.
  std::shared_ptr<const Input> a_;
  std::shared_ptr<const Input> b_;
  double ridge_;
  bool with_values_;
  bool with_residuals_;
};

/// For both shapes of A, this computes (Tᴴ)⁺ = Q R⁺ᴴ, where T = Q R is the taller of A and Aᴴ.
class PseudoInverse final : public MinimumNormOperation {
 public:
  explicit PseudoInverse(const Invocation& call) : MinimumNormOperation(call) {
    results.push_back(
        {.shape = problem.shape, .as_adjoint = to_tall == Op::none, .rows = RowsOf::columns_of_a});
    describe(problem.wanted);
  }

  Submission submit(Graph& graph, const std::vector<Outlet>& outlets) const override {
    MinimumNorm found = solve(graph, Op::adjoint, outlets[0]);
    return {list_of(std::move(found.x)), std::move(found.figures)};
  }

  /// Checks A X A − A.
  Residuals verify(Graph& graph, const std::vector<ProductFactor>& found) const override {
    const TiledMatrix a = load(graph, 0);
    return allowing_for_cutoff(
        scaled_residual(graph, {{1, {{&a}, found[0].with(adjoint_of(to_tall)), {&a}}, true}, {-1, {{&a}}}}));
  }
};

template <class Kind>
std::unique_ptr<Operation> construct_prepared(const Invocation& call) {
  return construct<Kind>(with_prepared_inputs(call));
}

}  // namespace

Declaration declare_lstsq() {
  return {"lstsq",
          2,
          "A B -o X",
          "the X of least norm among those that minimize |A X - B|",
          {option::rcond, ridge, option::center, option::standardize, residuals_result, values_result,
           option::math},
          construct_prepared<LeastSquares>};
}

Declaration declare_pinv() {
  return {"pinv",
          1,
          "A -o X",
          "the pseudo-inverse",
          {option::rcond, option::hermitian, option::math},
          construct_prepared<PseudoInverse>};
}

}  // namespace outcore
