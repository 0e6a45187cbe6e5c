#include "api/job_program.hpp"

#include <algorithm>
#include <cmath>

#include "api/description.hpp"
#include "support/clock.hpp"

namespace outcore {

JobProgram::JobProgram(const Job& job, Operation& operation, Holdings& holdings, const Allowance& allowance)
    : job_(job), operation_(operation), allowance_(allowance) {
  Workload& workload = operation.workload;
  check_same_job(allowance.ranks(), job, operation);
  for (const Result& result : operation.results)
    deliveries_.emplace_back(result, workload.dtype, job.dry_run, holdings, allowance);
  overwrites_ = allowance.ranks().any(job.overwrite || overlaps_input());
  writes_last_ = overwrites_ || job.checkpoint ||
                 (job.verify && !std::ranges::all_of(deliveries_, &Delivery::can_read_back));
  if (overwrites_ && !operation.can_overwrite)
    fail(ErrorKind::usage, "{} cannot write over its input: give the result memory of its own", job.command);
  if (job.verify) {
    const Index longest = std::max({workload.extent.rows, workload.extent.cols, workload.extent.depth});
    workload.shapes.push_back({longest, probe_columns});
  }
}

bool JobProgram::overlaps_input() const {
  return std::any_of(operation_.inputs.begin(), operation_.inputs.end(), [&](const auto& input) {
    return std::any_of(deliveries_.begin(), deliveries_.end(),
                       [&](const Delivery& delivery) { return delivery.overlaps(input->info()); });
  });
}

void JobProgram::for_each_sink(const std::function<void(Sink&)>& action) const {
  for (const Delivery& delivery : deliveries_) {
    for (const auto& sink : delivery.own_sinks()) action(*sink);
  }
}

std::vector<Record::Result> JobProgram::outcomes() const {
  std::vector<Record::Result> all;
  all.reserve(deliveries_.size());
  for (const Delivery& delivery : deliveries_) all.push_back(delivery.outcome());
  return all;
}

void JobProgram::check_room() const {
  for (const Delivery& delivery : deliveries_) delivery.check_room();
}

void JobProgram::submit(Graph& graph, Record& report, const Occasion& occasion) {
  std::vector<Outlet> outlets;
  outlets.reserve(deliveries_.size());
  for (const Delivery& delivery : deliveries_) outlets.push_back(delivery.outlet(graph, writes_last_));
  auto start = Clock::now();
  std::vector<TiledMatrix> matrices = operation_.compute_all(graph, outlets);
  graph.begin_stage({});
  graph.seal();
  const Accuracy accuracy = await_figures(graph, report);
  graph.wait();
  report.seconds.compute = seconds_since(start);
  if (job_.verify) verify(graph, matrices, report);
  if (occasion.is_real) {
    report.residual_limit = operation_.verify_limit;
    judge("residual", report.residual, operation_.verify_limit);
    judge("loss of orthogonality", report.orthogonality, residual_limit);
    warn(accuracy, report, occasion);
  }
  if (!writes_last_) return;

  if (overwrites_) occasion.before_overwriting();
  start = Clock::now();
  for (std::size_t i = 0; i < deliveries_.size(); ++i) deliveries_[i].store_all(graph, matrices[i]);
  graph.wait();
  report.seconds.compute += seconds_since(start);
}

Accuracy JobProgram::await_figures(Graph& graph, Record& report) {
  const auto await = [&](std::optional<TiledMatrix>& scalar) -> std::optional<double> {
    if (auto matrix = std::exchange(scalar, std::nullopt)) return graph.await_scalar(std::move(*matrix));
    return std::nullopt;
  };
  if (operation_.iterations) report.iterations = operation_.iterations;
  report.logdet = await(operation_.logdet);
  report.angle = await(operation_.angle);
  report.rank = await(operation_.rank);
  Conditioning& found = operation_.conditioning;
  const Accuracy accuracy{await(found.rcond), await(found.condition), await(found.trial_error),
                          await(found.growth)};
  report.rcond = accuracy.rcond;
  report.growth = accuracy.growth;
  return accuracy;
}

void JobProgram::verify(Graph& graph, std::vector<TiledMatrix>& matrices, Record& report) {
  const auto start = Clock::now();
  std::vector<Factor> found;
  for (std::size_t i = 0; i < deliveries_.size(); ++i) {
    // Where the result has been written, it is that copy which is checked.
    const bool is_written = !writes_last_ && deliveries_[i].has_sinks();
    if (is_written) matrices[i] = deliveries_[i].read_back(graph);
    found.push_back({.matrix = &matrices[i], .reloadable = is_written});
  }
  const Verdict verdict = operation_.verify_all(graph, found);
  report.residual = verdict.residual;
  report.orthogonality = verdict.orthogonality;
  report.seconds.verify = seconds_since(start);
}

void JobProgram::judge(std::string_view what, std::optional<double> figure, double limit) const {
  // The inputs and the result are known to be finite by now.
  if (std::isnan(figure.value_or(0))) {
    fail(ErrorKind::numerical,
         "--verify cannot judge this result, since its own sums overflow {}: scale the input down, or "
         "leave --verify out",
         name_of(operation_.workload.dtype));
  }
  if (figure.value_or(0) >= limit) {
    fail(ErrorKind::numerical, "--verify failed: the scaled {} is {:.3g}, and it must be below {:.3g}. {}",
         what, figure.value_or(0), limit, operation_.if_verify_fails);
  }
}

void JobProgram::warn(const Accuracy& accuracy, Record& report, const Occasion& occasion) const {
  const Ranks& ranks = allowance_.ranks();
  report.warnings = operation_.underflows;
  if (auto doubt = doubt_accuracy(accuracy, operation_)) report.warnings.push_back(*doubt);
  if (report.warnings.empty() && !ranks.any(deliveries_.front().range().has_digits)) {
    if (auto doubt = doubt_tiny_result(operation_, allowance_)) report.warnings.push_back(*doubt);
  }
  if (ranks.any(std::ranges::any_of(deliveries_,
                                    [](const Delivery& of) { return of.range().has_infinity.load(); }))) {
    occasion.notify(
        fmt::format("a residual or a singular value overflows {} and is given as Inf, which does not "
                    "affect the solution",
                    name_of(real_type_of(operation_.workload.dtype))));
  }
}

}  // namespace outcore
