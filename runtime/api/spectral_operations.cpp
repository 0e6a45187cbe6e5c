#include "api/spectral_operations.hpp"

#include <cmath>
#include <limits>

#include "algorithms/eigh/compose.hpp"
#include "algorithms/eigh/generalized.hpp"
#include "algorithms/eigh/invariants.hpp"
#include "algorithms/round_values.hpp"
#include "api/demands.hpp"
#include "io/magnitudes.hpp"
#include "kernels/scalar.hpp"
#include "kernels/spectral/values.hpp"

namespace outcore {
namespace {

Range choose_indices(const Job& job, const SourceInfo& a) {
  const Index n = a.shape.rows;
  if ((job.largest && job.smallest) || (job.index && (job.largest || job.smallest))) {
    fail(ErrorKind::usage, "pass only one of --largest, --smallest and --index");
  }
  if (job.index) {
    if (job.index->first < 0 || job.index->first > job.index->end || job.index->end > n) {
      fail(ErrorKind::usage, "--index {}:{} needs 0 <= LO <= HI <= {}, the order of {}", job.index->first,
           job.index->end, n, a.name);
    }
    return *job.index;
  }
  const Index count = job.largest.value_or(job.smallest.value_or(n));
  if (count < 0 || count > n) {
    fail(ErrorKind::usage, "--{} {} does not fit {}, which has {} eigenvalues",
         job.largest ? "largest" : "smallest", count, a.name, n);
  }
  return job.largest ? Range{n - count, n} : Range{0, count};
}

/// Its first input is a Hermitian A, and its second, if any, a metric B.
class SpectralOperation : public Operation {
 protected:
  SpectralOperation(const Job& job, const Sources& sources, DType dtype)
      : problem{order_of(job, sources[0]->info()), dtype, choose_indices(job, sources[0]->info())} {
    for (const auto& source : sources) {
      if (order_of(job, source->info()) != problem.order) {
        fail(ErrorKind::input, "the shapes do not match: {} is {}, but the metric {} is {}",
             sources[0]->info().name, describe_shape(sources[0]->info()), source->info().name,
             describe_shape(source->info()));
      }
      const bool has_general_form = job.command == "eigh" && sources.size() == 1;
      add_input(source,
                {.dtype = dtype,
                 .structure = Structure::hermitian,
                 .triangle = job.triangle,
                 .if_general =
                     has_general_form ? "it has no Hermitian eigenproblem, but svd takes any matrix" : ""});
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

  /// Once `problem` is final.
  void describe_workload() {
    const Index n = problem.order;
    const Index vectors = problem.with_vectors ? problem.indices.size() : 0;
    workload.extent = {n, n, n};
    workload.flops = flop_weight(problem.dtype) *
                     (has_metric() ? volume(n, n, 8 * n + 9 * vectors) : volume(n, n, 4 * n + 6 * vectors)) /
                     3;
    workload.elements += volume(n, vectors, 1) + (problem.with_vectors ? volume(n, n, 1) / 2 : 0);
    workload.least_kept = volume(n, n, 1) / 4;
    workload.sweeps = true;
    workload.one_tile_order = largest_direct_order;
    workload.demand = [problem = problem](const Room& room) { return demand_of(problem, room); };
  }

  /// A V − B V Λ and Vᴴ B V − I
  Verdict verify_pairs(Graph& graph, const Factor& values, const Factor& v) const {
    const TiledMatrix a = load(graph, 0);
    std::optional<TiledMatrix> b;
    std::vector<Factor> right{v, values.as_diagonal()};
    std::vector<Factor> gram{v.with(Op::adjoint), v};
    if (has_metric()) {
      const Factor metric{&b.emplace(load(graph, 1))};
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
  Eigh(const Job& job, const Sources& sources, DType dtype) : SpectralOperation(job, sources, dtype) {
    const Index count = problem.indices.size();
    // Without vectors, only the whole spectrum of one matrix has identities to check.
    problem.with_vectors =
        job.vectors || job.with_vectors || (job.verify && (has_metric() || count < problem.order));
    results.push_back({{.shape = {count, 1}, .is_vector = true, .is_real = true}});
    if (problem.with_vectors) results.push_back({{.shape = {problem.order, count}}, job.vectors});
    describe_workload();
    workload.has_nests = has_metric();
  }

  std::vector<TiledMatrix> compute_all(Graph& graph, const std::vector<Outlet>& outlets) override {
    std::vector<TiledMatrix> matrices;
    const auto deliver_values = [&](Tile values) {
      matrices.push_back(round_values(graph, values, problem.dtype, outlets.front()));
      graph.discard(values);
    };
    if (auto vectors = solve(graph, {deliver_values, outlets.back()}))
      matrices.push_back(std::move(*vectors));
    return matrices;
  }

  [[nodiscard]] long double expected_size(const Allowance& allowance) const override {
    if (!has_metric() || problem.indices.size() == 0) return 0;
    const long double a = largest_entry(*inputs[0], allowance);
    return a / largest_entry(*inputs[1], allowance);
  }

  Verdict verify_all(Graph& graph, const std::vector<Factor>& found) override {
    if (problem.with_vectors) return verify_pairs(graph, found[0], found[1]);
    return {invariants_residual(graph, load(graph, 0), *found[0].matrix)};
  }
};

class Power final : public SpectralOperation {
 public:
  Power(const Job& job, const Sources& sources, DType dtype)
      : SpectralOperation(job, sources, dtype),
        raise_{job.exponent.value_or(0), checked_rcond(job), dtype},
        will_verify_(job.verify) {
    if (!job.exponent || !std::isfinite(*job.exponent)) {
      fail(ErrorKind::usage, "power needs a finite --exponent, such as -0.5 for the inverse square root");
    }
    const Index n = problem.order;
    problem.with_vectors = true;
    results.push_back({{.shape = {n, n}, .structure = Structure::hermitian}});
    describe_workload();
    workload.flops += flop_weight(dtype) * volume(n, n, n);
  }

  std::vector<TiledMatrix> compute_all(Graph& graph, const std::vector<Outlet>& outlets) override {
    const auto raise = [&](Tile values) {
      const Tile powers = graph.create_tile(values.matrix->shape, DType::f64);
      graph.submit(raise_, values, powers, rank.emplace(graph.create({1, 1}, DType::f64))(0, 0),
                   conditioning.rcond.emplace(graph.create({1, 1}, DType::f64))(0, 0));
      values_ = round_values(graph, values, problem.dtype);
      powers_ = round_values(graph, powers, problem.dtype);
      graph.discard(values);
      graph.discard(powers);
    };
    vectors_ = solve(graph, {raise});
    return list_of(compose(graph, vectors_.value(), powers_.value(), will_verify_, outlets.front()));
  }

  /// The largest eigenvalue is from 1 to n times the largest entry, and this takes the smaller power.
  [[nodiscard]] long double expected_size(const Allowance& allowance) const override {
    const long double largest = largest_entry(*inputs[0], allowance);
    if (largest == 0) return 0;
    return std::max(std::pow(largest * (raise_.exponent < 0 ? problem.order : 1), raise_.exponent),
                    std::numeric_limits<long double>::min());
  }

  /// A real power satisfies no polynomial equation, so this checks the pairs, and that X is made of them.
  Verdict verify_all(Graph& graph, const std::vector<Factor>& found) override {
    const Factor v{.matrix = &vectors_.value(), .reloadable = false};
    const Factor powers = Factor{&powers_.value()}.as_diagonal();
    Verdict verdict = verify_pairs(graph, {&values_.value()}, v);
    const double composed =
        scaled_residual(graph, {{1, {v, powers, v.with(Op::adjoint)}, true}, {-1, {found[0]}}});
    verdict.residual = max_or_nan(verdict.residual, composed);
    return verdict;
  }

 private:
  RaiseValues raise_;
  bool will_verify_;
  std::optional<TiledMatrix> values_;
  std::optional<TiledMatrix> powers_;
  std::optional<TiledMatrix> vectors_;
};

}  // namespace

std::unique_ptr<Operation> make_eigh(const Job& job, const Sources& sources, DType dtype) {
  return std::make_unique<Eigh>(job, sources, dtype);
}

std::unique_ptr<Operation> make_power(const Job& job, const Sources& sources, DType dtype) {
  return std::make_unique<Power>(job, sources, dtype);
}

}  // namespace outcore
