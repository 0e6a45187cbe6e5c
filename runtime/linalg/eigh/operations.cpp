#include "linalg/operations.hpp"

#include "io/magnitudes.hpp"
#include "kernels/tile/scalar.hpp"
#include "linalg/eigh/operation.hpp"
#include "linalg/eigh/value_tasks.hpp"

namespace outcore {
namespace {

constexpr OptionSpec vectors_result = result_option("vectors", "write the eigenvectors, as columns");
constexpr TypedOption<std::optional<Range>> index_option{
    "index", "LO:HI", "only those from LO up to HI, which is left out; the smallest is 0"};
constexpr OptionSpec metric_input{"metric", "B", "solve A v = w B v, for a positive definite B",
                                  OptionSpec::Role::input};
constexpr TypedOption<std::optional<Interval>> interval_option{"interval", "LO:HI",
                                                               "only those above LO and up to HI"};
constexpr TypedOption<bool> descending{"descending", "", "put the largest first"};
constexpr TypedOption<std::optional<double>> metric_rcond{
    "rcond", "R", "leave out the directions in which the metric's eigenvalues are up to R times its largest"};

Range choose_indices(const Invocation& call) {
  const SourceInfo& a = call.info(0);
  const auto [largest, smallest, index] =
      std::tuple{call[option::largest], call[option::smallest], call[index_option]};
  const Index n = a.shape.rows;
  const std::array given{largest.has_value(), smallest.has_value(), index.has_value(),
                         call[interval_option].has_value()};
  if (std::ranges::count(given, true) > 1) {
    fail(ErrorKind::usage, "pass only one of " OPTION("largest") ", " OPTION("smallest") ", " OPTION(
                               "index") " and " OPTION("interval"));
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

}  // namespace

SpectralOperation::SpectralOperation(const Invocation& call)
    : problem{order_of(call), call.dtype, choose_indices(call)} {
  for (std::size_t i = 0; i < call.sources.size(); ++i) {
    if (order_of(call, i) != problem.order) {
      fail(ErrorKind::input, "the shapes do not match: {} is {}, but the metric {} is {}", call.info(0).name,
           describe_shape(call.info(0)), call.info(i).name, describe_shape(call.info(i)));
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

std::optional<TiledMatrix> SpectralOperation::solve(Graph& graph, const EighOutlets& outlets) const {
  if (!has_metric()) return eigh(graph, load(graph, 0), problem, outlets);
  TiledMatrix a = load(graph, 0);
  return generalized_eigh(graph, std::move(a), load(graph, 1), {inputs[1]->info().name}, problem, outlets);
}

void SpectralOperation::describe_workload() {
  const Index n = problem.order;
  const Index vectors = problem.with_vectors ? problem.indices.size() : 0;
  workload.extent = {n, n, n};
  workload.flops = flop_weight(problem.dtype) *
                   (has_metric() ? volume(n, n, 8 * n + 9 * vectors) : volume(n, n, 4 * n + 6 * vectors)) / 3;
  workload.elements += volume(n, vectors, 1) + (problem.with_vectors ? volume(n, n, 1) / 2 : 0);
  workload.least_held = volume(n, n, 1) / 4;
  workload.revisits_matrix = true;
  // From this order on, the eigenvalues alone come by way of a wide band, whose products are large on any
  // tile.
  workload.has_panels = !problem.with_vectors && n >= 49152;
  workload.one_tile_order = &DeviceProfile::one_tile_eigh;
  workload.demand = [problem = problem](const SizingBasis& sizing) {
    return EighSizes(problem, sizing).demand();
  };
}

Residuals SpectralOperation::verify_pairs(Graph& graph, const ProductFactor& values,
                                          const ProductFactor& v) const {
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

Eigh::Eigh(const Invocation& call)
    : SpectralOperation(call),
      wants_largest(call[option::largest]),
      interval_(call[interval_option]),
      rcond_(checked_rcond(call)) {
  if (interval_ && !(interval_->low <= interval_->high))
    fail(ErrorKind::usage, OPTION("interval=") "{}:{} needs LO <= HI", interval_->low, interval_->high);
  if (rcond_ && !has_metric())
    fail(ErrorKind::usage,
         OPTION("rcond") " leaves out directions of a metric: pass " OPTION("metric") " too");
  const Index count = problem.indices.size();
  problem.descending = call[descending];
  // Without vectors, only the whole spectrum of one matrix has identities to check.
  problem.with_vectors = call.has(vectors_result) || call.has(option::with_vectors) ||
                         (call.verify && (has_metric() || interval_ || count < problem.order));
  const bool is_sized_late = interval_ || rcond_;
  results.push_back({.shape = {count, 1},
                     .is_vector = true,
                     .is_real = true,
                     .is_sized_late = is_sized_late,
                     .is_spectrum = true});
  if (problem.with_vectors)
    results.push_back({.key = vectors_result.key,
                       .shape = {problem.order, count},
                       .is_sized_late = is_sized_late,
                       .rows = RowsOf::rows_of_a});
  method = Method::direct;
  is_certified = call[option::certify];  // The reduction finds every eigenvalue by its place.
  describe_workload();
  workload.has_nests = has_metric();
  workload.iterates = is_sized_late;
  if (rcond_) add_cutoff_to_workload();
}

// The rank may be so small that the problem in the directions that stay goes to the vendor's routine.
void Eigh::add_cutoff_to_workload() {
  const Index n = problem.order;
  workload.flops += flop_weight(problem.dtype) * volume(n, n, 5 * n);
  workload.elements += volume(n, n, 2);
  workload.demand = [n, dtype = problem.dtype](const SizingBasis& sizing) {
    const auto demand_at = [&](Index order) {
      return EighSizes({order, dtype, {0, order}, true}, sizing).demand();
    };
    return demand_at(n) + demand_at(n) + demand_at(std::min({n, sizing.tile, sizing.device.one_tile_eigh}));
  };
}

EighProblem Eigh::problem_of_rank(Index rank) const {
  const Range wanted = problem.indices.shifted(wants_largest ? rank - problem.order : 0);
  EighProblem smaller = problem;
  smaller.order = rank;
  smaller.indices = {std::clamp<Index>(wanted.first, 0, rank), std::min(wanted.end, rank)};
  return smaller;
}

// The values count as they will be written, so that none of them rounds to a number outside the interval.
Range Eigh::places_in_interval(const std::vector<double>& values) const {
  const auto count_up_to = [&](double end) {
    return std::ranges::count_if(values, [&](double value) {
      return (is_double_precision(problem.dtype) ? value : scalar_cast<float>(value)) <= end;
    });
  };
  const Range ascending{count_up_to(interval_.value().low), count_up_to(interval_.value().high)};
  const Index n = std::ssize(values);
  return problem.descending ? Range{n - ascending.end, n - ascending.first} : ascending;
}

Submission Eigh::submit(Graph& graph, const std::vector<Outlet>& outlets) const {
  Submission found;
  const auto deliver_values = [&](Tile values) {
    found.matrices.push_back(round_values(graph, values, problem.dtype, outlets.front()));
    graph.discard(values);
  };
  EighOutlets own{.on_values = deliver_values, .vectors = outlets.back(), .picked_by = interval_option.key};
  if (interval_) own.pick = std::bind_front(&Eigh::places_in_interval, this);
  const auto note_rank = [&](Index rank) {
    found.figures.rank = graph.create({1, 1}, DType::f64, erase(SetIdentity{static_cast<double>(rank)}));
    return problem_of_rank(rank);
  };
  std::optional<TiledMatrix> vectors;
  if (rcond_) {
    TiledMatrix a = load(graph, 0);
    vectors = truncated_eigh(graph, std::move(a), load(graph, 1),
                             {inputs[1]->info().name, *rcond_, note_rank}, own);
  } else {
    vectors = solve(graph, own);
  }
  if (vectors) found.matrices.push_back(std::move(*vectors));
  return found;
}

long double Eigh::expected_size(const PassContext& pass) const {
  if (!has_metric() || problem.indices.size() == 0) return 0;
  const long double a = largest_entry(*inputs[0], pass);
  return a / largest_entry(*inputs[1], pass);
}

Residuals Eigh::verify(Graph& graph, const std::vector<ProductFactor>& found) const {
  if (!problem.with_vectors) return {invariants_residual(graph, load(graph, 0), *found[0].matrix)};
  if (!rcond_) return verify_pairs(graph, found[0], found[1]);
  // A V − B V Λ vanishes only in the directions that stay, so this checks Vᴴ A V − Λ and Vᴴ B V − I.
  const auto differs_from = [&](std::size_t input, const std::vector<ProductFactor>& expected) {
    const TiledMatrix matrix = load(graph, input);
    return scaled_residual(graph,
                           {{1, {found[1].with(Op::adjoint), {&matrix}, found[1]}, true}, {-1, expected}});
  };
  return {differs_from(0, {found[0].as_diagonal()}), differs_from(1, {})};
}

Declaration declare_eigh() {
  return {"eigh",
          1,
          "A -o w",
          "the eigenvalues of a Hermitian matrix, ascending, and its eigenvectors",
          {vectors_result, option::with_vectors, option::largest, option::smallest, index_option,
           interval_option, descending, option::method, option::tolerance, option::certify, metric_input,
           metric_rcond, option::triangle, option::jitter, option::jitter_relative, option::math},
          infer_eigh};
}

}  // namespace outcore
