#include "linalg/operations.hpp"

#include <cmath>

#include "io/magnitudes.hpp"
#include "kernels/tile/scalar.hpp"
#include "linalg/common/elementwise_tasks.hpp"
#include "linalg/common/transfer.hpp"
#include "linalg/eigh/value_tasks.hpp"
#include "linalg/product/multiply.hpp"
#include "linalg/qr/qr.hpp"
#include "linalg/svd/least_squares.hpp"
#include "linalg/svd/svd.hpp"
#include "linalg/svd/tasks.hpp"

namespace outcore {
namespace {

constexpr OptionSpec u_result = result_option("u", "write the left vectors, as columns");
constexpr OptionSpec vh_result = result_option("vh", "write the right vectors, conjugated, as rows");
constexpr OptionSpec residuals_result =
    result_option("residuals", "write the squared norm of each column of A X - B");
constexpr OptionSpec values_result = result_option("singular_values", "write those of A");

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

class SingularValues final : public SingularOperation {
 public:
  /// With a cutoff, it also counts the values above that share of the largest, as the rank.
  explicit SingularValues(const Invocation& call, std::optional<double> cutoff = std::nullopt)
      : SingularOperation(call),
        with_u_(call.has(u_result) || call.has(option::with_vectors) || call.verify),
        with_vh_(call.has(vh_result) || call.has(option::with_vectors) || call.verify),
        cutoff_(cutoff) {
    const Index k = call[option::largest].value_or(problem.wanted);
    if (k < 0 || k > problem.wanted)
      fail(ErrorKind::usage, OPTION("largest=") "{} does not fit {}, which has {} singular values", k,
           call.info(0).name, problem.wanted);
    problem.wanted = k;
    problem.with_u = to_tall == Op::none ? with_u_ : with_vh_;
    problem.with_v = to_tall == Op::none ? with_vh_ : with_u_;
    results.push_back({.shape = {k, 1}, .is_vector = true, .is_real = true});
    if (with_u_) results.push_back({.key = u_result.key, .shape = {shape.rows, k}});
    if (with_vh_) results.push_back({.key = vh_result.key, .shape = {shape.cols, k}, .as_adjoint = true});
    describe_workload(problem.with_u ? k : 0);
    workload.has_nests = false;
  }

  Submission submit(Graph& graph, const std::vector<Outlet>& outlets) const override {
    std::array vectors{with_u_ ? outlets[1] : Outlet{}, with_vh_ ? outlets.back() : Outlet{}};
    if (to_tall != Op::none) std::swap(vectors[0], vectors[1]);
    Svd found = svd(graph, load(graph, 0, to_tall), problem, vectors[0], vectors[1]);
    if (to_tall != Op::none) std::swap(found.u, found.v);
    FigureTiles figures;
    if (cutoff_)
      graph.submit(CountValues{*cutoff_}, found.values,
                   figures.rank.emplace(graph.create({1, 1}, DType::f64))(0, 0));
    std::vector<TiledMatrix> matrices = list_of(round_values(graph, found.values, problem.dtype, outlets[0]));
    if (with_u_) matrices.push_back(std::move(found.u.value()));
    if (with_vh_) matrices.push_back(std::move(found.v.value()));
    return {std::move(matrices), std::move(figures)};
  }

  /// Checks A V − U Σ and Aᴴ U − V Σ. With all the values and orthonormal vectors, they imply A = U Σ Vᴴ.
  Residuals verify(Graph& graph, const std::vector<ProductFactor>& found) const override {
    const TiledMatrix a = load(graph, 0);
    const auto side = [&](Op op, const ProductFactor& from, const ProductFactor& to) {
      return scaled_residual(graph, {{1, {{&a, op}, from}, true}, {-1, {to, found[0].as_diagonal()}}});
    };
    const double left = side(Op::none, found[2], found[1]);
    const double right = side(Op::adjoint, found[1], found[2]);
    const double of_u = loss_of_orthogonality(graph, found[1]);
    return {max_or_nan(left, right), max_or_nan(of_u, loss_of_orthogonality(graph, found[2]))};
  }

 private:
  bool with_u_;
  bool with_vh_;
  std::optional<double> cutoff_;
};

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
    return std::make_unique<SingularValues>(scaled, std::min(cutoff_, rounding));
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
  }

  MinimumNorm solve(Graph& graph, Op op, const Outlet& outlet) const {
    const auto scales = scales_each_column(graph) ? scales_ : nullptr;
    const auto load_scaled = [&](std::size_t index, Op as, const Scales& by) {
      return load(graph, index, as, scales ? std::shared_ptr<const Scales>(scales, &by) : nullptr);
    };
    std::optional<TiledMatrix> b;
    if (inputs.size() > 1) b = load_scaled(1, Op::none, scales_->b);
    return minimum_norm(graph, load_scaled(0, to_tall, scales_->a), op, std::move(b), cutoff_, scales,
                        outlet);
  }

  /// The singular values that the cutoff drops do not count as an error.
  [[nodiscard]] Residuals allowing_for_cutoff(double residual) const {
    return {residual / std::max(1.0, cutoff_ / epsilon_of(problem.dtype) /
                                         static_cast<double>(std::max<Index>(problem.shape.rows, 1)))};
  }

 private:
  double cutoff_;
  bool has_default_cutoff_;
  std::shared_ptr<MinimumNormScales> scales_ = std::make_shared<MinimumNormScales>();
};

class LeastSquares final : public MinimumNormOperation {
 public:
  explicit LeastSquares(const Invocation& call)
      : MinimumNormOperation(call),
        with_values_(call.has(values_result)),
        with_residuals_(call.has(residuals_result)) {
    const SourceInfo& b = call.info(1);
    add_right_side(call);
    results.push_back({.shape = {shape.cols, b.shape.cols}, .is_vector = b.is_vector});
    const auto by_product = [](const OptionSpec& spec, Index count) {
      return ResultForm{
          .key = spec.key, .shape = {count, 1}, .is_vector = true, .is_real = true, .is_by_product = true};
    };
    if (with_residuals_) results.push_back(by_product(residuals_result, b.shape.cols));
    if (with_values_) results.push_back(by_product(values_result, problem.wanted));
    describe_workload(b.shape.cols);
  }

  Submission submit(Graph& graph, const std::vector<Outlet>& outlets) const override {
    const Outlet for_x{outlets[0].on_final, outlets[0].keep || with_residuals_};
    auto [x, values, figures] = solve(graph, to_tall, for_x);
    std::vector<TiledMatrix> matrices = list_of(std::move(x));
    if (with_residuals_) matrices.push_back(sum_residuals(graph, matrices[0], outlets[1]));
    if (with_values_) matrices.push_back(round_values(graph, values, problem.dtype, outlets.back()));
    return {std::move(matrices), std::move(figures)};
  }

  /// Checks the normal equations, Aᴴ (A X − B) = 0.
  Residuals verify(Graph& graph, const std::vector<ProductFactor>& found) const override {
    const TiledMatrix a = load(graph, 0);
    const TiledMatrix b = load(graph, 1);
    const ProductFactor adjoint{&a, Op::adjoint};
    return allowing_for_cutoff(
        scaled_residual(graph, {{1, {adjoint, {&a}, found[0]}, true}, {-1, {adjoint, {&b}}, true}}));
  }

 private:
  /// Returns the squared norm of each column of B − A X.
  TiledMatrix sum_residuals(Graph& graph, const TiledMatrix& x, const Outlet& outlet) const {
    graph.begin_stage("residuals");
    TiledMatrix sums = graph.zeros({x.shape().cols, 1}, real_type_of(x.dtype()));
    TiledMatrix copy = graph.zeros(x.shape(), x.dtype());
    transfer(graph, x, copy, {.frees_source = false});
    const auto add = [&](Tile tile) { graph.submit(AddColumnSquares{}, tile, sums(tile.j, 0)); };
    multiply(graph, {.alpha = -1}, load(graph, 0), std::move(copy), load(graph, 1), {add, false});
    graph.for_each_tile(sums, [&](Tile tile) { outlet.deliver(graph, tile); });
    return sums;
  }

  bool with_values_;
  bool with_residuals_;
};

/// For both shapes of A, this computes (Tᴴ)⁺ = Q R⁺ᴴ, where T = Q R is the taller of A and Aᴴ.
class PseudoInverse final : public MinimumNormOperation {
 public:
  explicit PseudoInverse(const Invocation& call) : MinimumNormOperation(call) {
    results.push_back({.shape = problem.shape, .as_adjoint = to_tall == Op::none});
    describe_workload(problem.wanted);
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

}  // namespace

Declaration declare_svd() {
  return {"svd",
          1,
          "A -o s",
          "the singular values, descending, and the thin vectors",
          {u_result, vh_result, option::with_vectors, option::largest},
          construct<SingularValues>};
}

Declaration declare_lstsq() {
  return {"lstsq",
          2,
          "A B -o X",
          "the X of least norm among those that minimize |A X - B|",
          {option::rcond, residuals_result, values_result},
          construct<LeastSquares>};
}

Declaration declare_pinv() {
  return {"pinv", 1, "A -o X", "the pseudo-inverse", {option::rcond}, construct<PseudoInverse>};
}

}  // namespace outcore
