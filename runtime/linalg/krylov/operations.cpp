#include "linalg/operations.hpp"

#include "io/genotypes.hpp"
#include "io/magnitudes.hpp"
#include "kernels/tile/largest.hpp"
#include "kernels/tile/scalar.hpp"
#include "linalg/eigh/operation.hpp"
#include "linalg/eigh/value_tasks.hpp"
#include "linalg/krylov/certificate.hpp"
#include "linalg/krylov/convergence.hpp"
#include "linalg/krylov/krylov.hpp"
#include "linalg/krylov/tasks.hpp"
#include "linalg/svd/operation.hpp"

namespace outcore {
namespace {

/// A checkpoint from before the Krylov method has version 1, and holds the direct method's tasks.
Index krylov_version(const SizingBasis& sizing) { return sizing.version_of("krylov", 2); }

/// The plan asks for the demand first, so a checkpoint of the direct method is noticed here.
MemoryDemand demand_unless_direct(const KrylovProblem& problem, const SizingBasis& sizing) {
  if (krylov_version(sizing) < 2) throw MethodFailed("the checkpoint is of the direct method", 0);
  return KrylovSizes::demand(problem, sizing);
}

/// Takes the inputs, the results and the check of a direct operation, and finds the results by iteration.
template <class Direct>
class ByKrylov : public Direct {
 public:
  [[nodiscard]] std::optional<Fallback> fall_back(const Error& error, const Ranks& ranks) const override {
    if (!this->is_tentative) return Direct::fall_back(error, ranks);
    const bool could_run = error.kind() != ErrorKind::resources;
    return Fallback{.passes = passes_made_,
                    .if_it_lacks_resources = could_run
                                                 ? "That is for the direct method. " OPTION(
                                                       "method=") "krylov needs less, but may not converge"
                                                 : ""};
  }

  /// A product with a matrix of subnormal entries may vanish.
  [[nodiscard]] long double expected_size(const PassContext& pass) const override {
    return largest_entry(*this->inputs[0], pass);
  }

 protected:
  ByKrylov(const Invocation& call, bool is_hermitian, Index wanted)
      : Direct(call),
        task{call.info(0).shape, call.dtype, is_hermitian, wanted, call[option::largest].has_value()} {
    constexpr Index usual_rounds = 10;
    const auto [m, n] = task.shape;
    task.tolerance = call[option::tolerance];
    this->verify_limit *=
        std::max(task.tolerance.value_or(0) / default_tolerance(task.shape, task.dtype), 1.0);
    this->method = Method::krylov;
    this->is_tentative = call[option::method] == Method::automatic;
    if (this->is_tentative) task.direct_flops = this->workload.flops;
    if (Genotypes::in(*call.sources[0]) != nullptr)
      task.packed_share = 0.25 / static_cast<double>(size_of(task.dtype));

    const Index block = KrylovSizes::block_for(task, core_profile());
    this->workload = {
        .dtype = task.dtype,
        .shapes = {task.shape},
        .extent = {m, n, 1},
        .elements = volume(m, n, 1) / (is_hermitian ? 2 : 1) +
                    volume(std::max(m, n), block, KrylovSizes::most_blocks),
        .flops = flop_weight(task.dtype) * 2 * volume(m, n, block * usual_rounds * task.passes_per_round()),
        .revisits_matrix = true,
        .iterates = true,
        .has_nests = false,
        .demand = std::bind_front(demand_unless_direct, task)};
  }

  Krylov iterate(Graph& graph) const {
    // Asking records the version among the decisions that a checkpoint stores.
    std::ignore = krylov_version(graph.sizing());
    Krylov krylov(graph, this->load(graph, 0), task);
    krylov.iterate([&] {
      passes_made_ = krylov.passes();
      this->inputs[0]->note_compared();
    });
    graph.begin_stage("deliver");
    return krylov;
  }

  KrylovProblem task;

 private:
  mutable Index passes_made_ = 0;  // Only the real run sets this.
};

TiledMatrix delivered(Graph& graph, TiledMatrix matrix, const Outlet& outlet) {
  graph.for_each_tile(matrix, [&](Tile tile) { outlet.deliver(graph, tile); });
  return matrix;
}

class KrylovEigh final : public ByKrylov<Eigh> {
 public:
  KrylovEigh(const Invocation& call, Index wanted) : ByKrylov(call, true, wanted) {
    if (!is_certified) return;
    const Index n = problem.order;
    workload.extent.depth = n;
    workload.flops += certificate_flops();
    workload.least_held = volume(n, n, 1) / 4;
    workload.has_nests = true;
  }

  Submission submit(Graph& graph, const std::vector<Outlet>& outlets) const override {
    Krylov krylov = iterate(graph);
    const bool reversed = wants_largest != problem.descending;
    std::optional<TiledMatrix> vectors;
    if (problem.with_vectors || is_certified) vectors = krylov.vectors(Side::right, reversed);
    std::optional<double> margin;
    if (is_certified) {
      const Claim claim = claim_from(krylov.record());
      margin = std::abs(claim.border - krylov.record()[progress::last_value]);
      graph.begin_stage("certify");
      certify(graph, load(graph, 0), vectors.value(), claim);
      graph.wait();
      graph.begin_stage("deliver");
    }
    Submission found{
        .matrices = list_of(round_values(graph, krylov.values(reversed), problem.dtype, outlets.front())),
        .passes = krylov.passes(),
        .flops = krylov.flops() + (is_certified ? certificate_flops() : 0),
        .doubt = doubt_grading(task, krylov.record()),
        .certified_within = margin};
    if (problem.with_vectors)
      found.matrices.push_back(delivered(graph, std::move(vectors.value()), outlets.back()));
    return found;
  }

 private:
  [[nodiscard]] double certificate_flops() const {
    return flop_weight(problem.dtype) * volume(problem.order, problem.order, problem.order) / 3;
  }

  /// The border lies just beyond the last value, so that a tie with that value, or a rounding error, is no
  /// miss.
  [[nodiscard]] Claim claim_from(const std::vector<double>& record) const {
    const double norm =
        std::max(record[progress::norm], least_normal_of(task.dtype) / epsilon_of(task.dtype));
    const double margin = 8 * default_tolerance(task.shape, task.dtype) * norm + record[progress::residual];
    return {wants_largest, record[progress::last_value] + (wants_largest ? margin : -margin), norm};
  }
};

class KrylovSvd final : public ByKrylov<SingularValues> {
 public:
  KrylovSvd(const Invocation& call, Index wanted) : ByKrylov(call, false, wanted) {}

  Submission submit(Graph& graph, const std::vector<Outlet>& outlets) const override {
    Krylov krylov = iterate(graph);
    Submission found{
        .matrices = list_of(round_values(graph, krylov.values(false), problem.dtype, outlets.front())),
        .passes = krylov.passes(),
        .flops = krylov.flops(),
        .doubt = doubt_grading(task, krylov.record())};
    if (with_u) found.matrices.push_back(delivered(graph, krylov.vectors(Side::left, false), outlets[1]));
    if (with_vh)
      found.matrices.push_back(delivered(graph, krylov.vectors(Side::right, false), outlets.back()));
    return found;
  }
};

/// Tells whether the call starts with the Krylov method, and throws if the call demands that method where it
/// does not apply. The direct operation refuses a count that does not fit.
bool starts_with_krylov(const Invocation& call, std::optional<Index> wanted) {
  const Method method = call[option::method];
  const double epsilon = epsilon_of(call.dtype);
  if (const auto tolerance = call[option::tolerance];
      tolerance && !(*tolerance >= epsilon && *tolerance < 1)) {
    fail(ErrorKind::usage,
         OPTION("tolerance") " must be below 1 and at least {:.2g}, the precision of {}, and {} is not",
         1.05 * epsilon, name_of(call.dtype), *tolerance);
  }
  const bool has_metric = call.sources.size() > 1;
  if (method == Method::krylov && !wanted) {
    fail(ErrorKind::usage,
         OPTION("method=") "krylov finds a few values at one end: pass " OPTION("largest") "{} too",
         call.command == "eigh" ? " or " OPTION("smallest") : "");
  }
  if (method == Method::krylov && has_metric)
    fail(ErrorKind::usage,
         OPTION("method=") "krylov takes no " OPTION("metric") ": leave " OPTION("method") " out");
  const Index count = wanted.value_or(0);
  const Index order = std::min(call.info(0).shape.rows, call.info(0).shape.cols);
  if (method == Method::direct || call.fallbacks > 0 || has_metric || count <= 0 || count > order)
    return false;
  if (method == Method::krylov) return order >= KrylovSizes::least_order_per_value * count;
  // A checkpoint of the Krylov method resumes only where this holds, so the rule may only widen.
  return order >= std::max<Index>(2048, 32 * (count + 16));
}

}  // namespace

std::unique_ptr<Operation> infer_eigh(const Invocation& call) {
  const std::optional<Index> wanted = call[option::largest] ? call[option::largest] : call[option::smallest];
  if (starts_with_krylov(call, wanted)) return std::make_unique<KrylovEigh>(call, wanted.value());
  return construct<Eigh>(call);
}

std::unique_ptr<Operation> infer_svd(const Invocation& call) {
  const std::optional<Index> wanted = call[option::largest];
  if (starts_with_krylov(call, wanted)) return std::make_unique<KrylovSvd>(call, wanted.value());
  return construct<SingularValues>(call);
}

}  // namespace outcore
