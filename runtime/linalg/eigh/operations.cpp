#include <cmath>
#include <limits>

#include "io/magnitudes.hpp"
#include "kernels/arithmetic.hpp"
#include "kernels/tile/scalar.hpp"
#include "linalg/common/elementwise_tasks.hpp"
#include "linalg/common/outlet.hpp"
#include "linalg/eigh/eigh.hpp"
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
    graph.submit(Gemm{.op_b = Op::adjoint, .beta = k == 0 ? 0.0 : 1.0}, v(i, k), y(j, k), x(i, j));
    if (i == j && !keep_vectors) graph.discard(v(i, k));
    if (i == n - 1) graph.discard(y(j, k));
    if (k == n - 1) outlet.deliver(graph, x(i, j));
  });
  return x;
}

constexpr OptionSpec vectors_result = result_option("vectors", "write the eigenvectors, as columns");
constexpr TypedOption<std::optional<Index>> smallest_option{"smallest", "K", "only the K smallest"};
constexpr TypedOption<std::optional<Range>> index_option{
    "index", "LO:HI", "only those from LO up to HI, which is left out; the smallest is 0"};
constexpr OptionSpec metric_input{"metric", "B", "solve A v = w B v, for a positive definite B",
                                  OptionSpec::Role::input};
constexpr TypedOption<std::optional<double>> exponent{"exponent", "P", "any real number, such as -0.5"};

Range choose_indices(const Invocation& call) {
  const SourceInfo& a = call.info(0);
  const auto [largest, smallest, index] =
      std::tuple{call[option::largest], call[smallest_option], call[index_option]};
  const Index n = a.shape.rows;
  if ((largest && smallest) || (index && (largest || smallest))) {
    fail(ErrorKind::usage,
         "pass only one of " OPTION("largest") ", " OPTION("smallest") " and " OPTION("index"));
  }
  if (index) {
    if (index->first < 0 || index->first > index->end || index->end > n) {
      fail(ErrorKind::usage, OPTION("index=") "{}:{} needs 0 <= LO <= HI <= {}, the order of {}",
           index->first, index->end, n, a.name);
    }
    return *index;
  }
  const Index count = largest.value_or(smallest.value_or(n));
  if (count < 0 || count > n) {
    fail(ErrorKind::usage, "" OPTION("{}=") "{} does not fit {}, which has {} eigenvalues",
         largest ? "largest" : "smallest", count, a.name, n);
  }
  return largest ? Range{n - count, n} : Range{0, count};
}

/// The first input of these operations is a Hermitian A, and the second, if any, is a metric B.
class SpectralOperation : public Operation {
 protected:
  explicit SpectralOperation(const Invocation& call)
      : problem{order_of(call), call.dtype, choose_indices(call)} {
    for (std::size_t i = 0; i < call.sources.size(); ++i) {
      if (order_of(call, i) != problem.order) {
        fail(ErrorKind::input, "the shapes do not match: {} is {}, but the metric {} is {}",
             call.info(0).name, describe_shape(call.info(0)), call.info(i).name,
             describe_shape(call.info(i)));
      }
      const bool has_general_form = call.command == "eigh" && call.sources.size() == 1;
      const Reading reading{
          .dtype = call.dtype,
          .structure = Structure::hermitian,
          .triangle = call[option::triangle],
          .if_general = has_general_form ? "it has no Hermitian eigenproblem, but svd takes any matrix" : ""};
      i == 0 ? add_system(call, reading) : add_input(call.sources[i], reading);
    }
    if (has_metric()) {
      if_verify_fails =
          "An ill-conditioned metric costs the eigenvalues of small magnitude their accuracy: compute in "
          "double precision, or give a metric with a slightly larger diagonal";
    }
  }

  [[nodiscard]] bool has_metric() const { return inputs.size() > 1; }

  std::optional<TiledMatrix> solve(Graph& graph, const EighOutlets& outlets) const {
    if (!has_metric()) return eigh(graph, load(graph, 0), problem, outlets);
    TiledMatrix a = load(graph, 0);
    return generalized_eigh(graph, std::move(a), load(graph, 1), {inputs[1]->info().name}, problem, outlets);
  }

  /// Call it once `problem` is final.
  void describe_workload() {
    const Index n = problem.order;
    const Index vectors = problem.with_vectors ? problem.indices.size() : 0;
    workload.extent = {n, n, n};
    workload.flops = flop_weight(problem.dtype) *
                     (has_metric() ? volume(n, n, 8 * n + 9 * vectors) : volume(n, n, 4 * n + 6 * vectors)) /
                     3;
    workload.elements += volume(n, vectors, 1) + (problem.with_vectors ? volume(n, n, 1) / 2 : 0);
    workload.least_held = volume(n, n, 1) / 4;
    workload.revisits_matrix = true;
    workload.one_tile_order = &DeviceProfile::one_tile_eigh;
    workload.demand = [problem = problem](const SizingBasis& sizing) {
      return EighSizes(problem, sizing).demand();
    };
  }

  /// Checks A V − B V Λ and Vᴴ B V − I.
  Residuals verify_pairs(Graph& graph, const ProductFactor& values, const ProductFactor& v) const {
    const TiledMatrix a = load(graph, 0);
    std::optional<TiledMatrix> b;
    std::vector<ProductFactor> right{v, values.as_diagonal()};
    std::vector<ProductFactor> gram{v.with(Op::adjoint), v};
    if (has_metric()) {
      const ProductFactor metric{&b.emplace(load(graph, 1))};
      right.insert(right.begin(), metric);
      gram.insert(gram.begin() + 1, metric);
    }
    return {scaled_residual(graph, {{1, {{&a}, v}, true}, {-1, right, has_metric()}}),
            scaled_residual(graph, {{1, gram, true}, {-1, {}}})};
  }

  EighProblem problem;
};

class Eigh final : public SpectralOperation {
 public:
  explicit Eigh(const Invocation& call) : SpectralOperation(call) {
    const Index count = problem.indices.size();
    // Without vectors, only the whole spectrum of one matrix has identities to check.
    problem.with_vectors = call.has(vectors_result) || call.has(option::with_vectors) ||
                           (call.verify && (has_metric() || count < problem.order));
    results.push_back({.shape = {count, 1}, .is_vector = true, .is_real = true});
    if (problem.with_vectors) results.push_back({.key = vectors_result.key, .shape = {problem.order, count}});
    describe_workload();
    workload.has_nests = has_metric();
  }

  Submission submit(Graph& graph, const std::vector<Outlet>& outlets) const override {
    std::vector<TiledMatrix> matrices;
    const auto deliver_values = [&](Tile values) {
      matrices.push_back(round_values(graph, values, problem.dtype, outlets.front()));
      graph.discard(values);
    };
    if (auto vectors = solve(graph, {deliver_values, outlets.back()}))
      matrices.push_back(std::move(*vectors));
    return {std::move(matrices)};
  }

  [[nodiscard]] long double expected_size(const PassContext& pass) const override {
    if (!has_metric() || problem.indices.size() == 0) return 0;
    const long double a = largest_entry(*inputs[0], pass);
    return a / largest_entry(*inputs[1], pass);
  }

  Residuals verify(Graph& graph, const std::vector<ProductFactor>& found) const override {
    if (problem.with_vectors) return verify_pairs(graph, found[0], found[1]);
    return {invariants_residual(graph, load(graph, 0), *found[0].matrix)};
  }
};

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
    results.push_back({.shape = {n, n}, .structure = Structure::hermitian});
    describe_workload();
    workload.flops += flop_weight(call.dtype) * volume(n, n, n);
  }

  Submission submit(Graph& graph, const std::vector<Outlet>& outlets) const override {
    FigureTiles figures;
    std::optional<TiledMatrix> rounded_values;
    std::optional<TiledMatrix> rounded_powers;
    const auto raise = [&](Tile values) {
      const Tile powers = graph.create_tile(values.matrix->shape, DType::f64);
      graph.submit(raise_, values, powers, figures.rank.emplace(graph.create({1, 1}, DType::f64))(0, 0),
                   figures.rcond.emplace(graph.create({1, 1}, DType::f64))(0, 0));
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

Declaration declare_eigh() {
  return {"eigh",
          1,
          "A -o w",
          "the eigenvalues of a Hermitian matrix, ascending, and its eigenvectors",
          {vectors_result, option::with_vectors, option::largest, smallest_option, index_option, metric_input,
           option::triangle, option::jitter, option::jitter_relative},
          construct<Eigh>};
}

Declaration declare_power() {
  return {"power",
          1,
          "A " OPTION("exponent=") "P -o X",
          "a real power of a Hermitian matrix",
          {exponent, option::rcond, option::triangle, option::jitter, option::jitter_relative},
          construct<Power>};
}

}  // namespace outcore
