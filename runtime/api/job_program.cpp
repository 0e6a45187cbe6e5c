#include "api/job_program.hpp"

#include <algorithm>
#include <cmath>

#include "api/description.hpp"
#include "support/clock.hpp"

namespace outcore {

JobProgram::JobProgram(const Job& job, Operation& operation, Holdings& holdings, const Allowance& allowance)
    : job_(job), operation_(operation) {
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

void JobProgram::submit(Graph& graph, Record& report, const Occasion& occasion) {
  std::vector<Outlet> outlets;
  outlets.reserve(deliveries_.size());
  for (const Delivery& delivery : deliveries_) outlets.push_back(delivery.outlet(graph, writes_last_));
  auto start = Clock::now();
  std::vector<TiledMatrix> matrices = operation_.compute_all(graph, outlets);
  graph.begin_stage({});
  graph.seal();
  if (operation_.iterations) report.iterations = operation_.iterations;
  for (const auto& [scalar, figure] :
       {std::pair{&operation_.logdet, &report.logdet}, std::pair{&operation_.angle, &report.angle},
        std::pair{&operation_.rank, &report.rank}, std::pair{&operation_.rcond, &report.rcond}}) {
    if (auto matrix = std::exchange(*scalar, std::nullopt)) *figure = graph.await_scalar(std::move(*matrix));
  }
  graph.wait();
  report.seconds.compute = seconds_since(start);
  if (job_.verify) verify(graph, matrices, report);
  if (occasion.is_real) {
    judge("residual", report.residual);
    judge("loss of orthogonality", report.orthogonality);
    warn_if_singular(report);
  }
  if (!writes_last_) return;

  if (overwrites_) occasion.before_overwriting();
  start = Clock::now();
  for (std::size_t i = 0; i < deliveries_.size(); ++i) deliveries_[i].store_all(graph, matrices[i]);
  graph.wait();
  report.seconds.compute += seconds_since(start);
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

void JobProgram::judge(std::string_view what, std::optional<double> figure) const {
  // The inputs and the result are known to be finite by now.
  if (std::isnan(figure.value_or(0))) {
    fail(ErrorKind::numerical,
         "--verify cannot judge this result, since its own sums overflow {}: scale the input down, or "
         "leave --verify out",
         name_of(operation_.workload.dtype));
  }
  if (figure.value_or(0) >= residual_limit) {
    fail(ErrorKind::numerical, "--verify failed: the scaled {} is {:.3g}, and it must be below {}. {}", what,
         figure.value_or(0), residual_limit, operation_.if_verify_fails);
  }
}

void JobProgram::warn_if_singular(Record& report) const {
  const double rcond = report.rcond.value_or(1);
  if (!operation_.needs_conditioning || !(rcond < epsilon_of(operation_.workload.dtype))) return;
  report.warnings.push_back(
      fmt::format("the matrix is singular to working precision, or badly scaled: its reciprocal condition "
                  "number is about {:.1g}, so the result may have no correct digit. lstsq and pinv give the "
                  "minimum-norm answer",
                  rcond));
}

}  // namespace outcore
