#include "job/program.hpp"

#include "io/formats.hpp"
#include "job/identity.hpp"

namespace outcore {
namespace {

void refuse_shared_files(const Job& job) {
  std::vector<std::filesystem::path> taken;
  for (const auto& [key, destination] : job.outputs) {
    if (!destination.file) continue;
    const std::filesystem::path file = file_of(*destination.file);
    if (std::ranges::any_of(taken, [&](const auto& other) { return same_file(file, other); }))
      fail(ErrorKind::usage, "two results both name {}: give each its own file", file.string());
    taken.push_back(file);
  }
}

Figures await_figures(Graph& graph, FigureTiles tiles) {
  const auto await = [&](std::optional<TiledMatrix>& tile) {
    return tile ? std::optional(graph.await_scalar(std::move(*tile))) : std::nullopt;
  };
  return {await(tiles.logdet),    await(tiles.angle),       await(tiles.rank),  await(tiles.rcond),
          await(tiles.condition), await(tiles.trial_error), await(tiles.growth)};
}

}  // namespace

Program::Program(const Job& job, const Hooks& hooks, RuntimeContext& context,
                 std::unique_ptr<Operation> operation)
    : job_(job), hooks_(hooks), pass_(choose_pass_context(job.limits, hooks.cancellation, *context.ranks)) {
  pass_.modelled_ranks = job.ranks.value_or(1);
  operation_ = operation ? std::move(operation) : make_operation(job, pass("scanning"));
  refuse_shared_files(job);
  check_same_job(*pass_.ranks, job, *operation_);
  bool overlaps = job.overwrite;
  for (const ResultForm& form : operation_->results) {
    const auto given = job.outputs.find(form.key);
    writers_.emplace_back(form, given == job.outputs.end() ? Destination{} : given->second,
                          operation_->workload.dtype, job.dry_run, context.held_results, pass_);
    for (const auto& input : operation_->inputs)
      overlaps = overlaps || writers_.back().overlaps(input->info());
  }
  overwrites_ = pass_.ranks->any(overlaps);
  writes_last_ = overwrites_ || job.checkpoint ||
                 (job.verify && !std::ranges::all_of(writers_, &ResultWriter::can_read_back));
  if (overwrites_ && !operation_->can_overwrite)
    fail(ErrorKind::usage, "{} cannot write over its input: give the result memory of its own", job.command);
}

Workload Program::workload() const {
  Workload all = operation_->workload;
  if (job_.verify)
    all.shapes.push_back({std::max({all.extent.rows, all.extent.cols, all.extent.depth}), probe_columns});
  return all;
}

PassContext Program::pass(std::string_view activity) {
  PassContext shown = pass_;
  shown.progress = [this, activity](double fraction) { hooks_.on_pass(activity, fraction); };
  shown.warn = [this](const std::string& doubt) {
    if (std::ranges::count(input_warnings_, doubt) == 0) hooks_.warn(input_warnings_.emplace_back(doubt));
  };
  return shown;
}

void Program::for_each_sink(const std::function<void(Sink&)>& action) const {
  for (const ResultWriter& writer : writers_) {
    for (const auto& sink : writer.own_sinks()) action(*sink);
  }
}

void Program::prepare() {
  operation_->prepare(pass("parsing"));
  check_same_inputs(*operation_, pass_);
}

void Program::submit(Graph& graph, RunRecord& record, const RunMode& mode) const {
  std::vector<Outlet> outlets;
  outlets.reserve(writers_.size());
  for (const ResultWriter& writer : writers_) outlets.push_back(writer.outlet(graph, writes_last_));
  auto start = Clock::now();
  auto [matrices, figures, iterations] = operation_->submit(graph, outlets);
  graph.begin_stage({});
  graph.seal();
  if (iterations) record.iterations = iterations;
  static_cast<Figures&>(record) = await_figures(graph, std::move(figures));
  graph.wait();
  record.seconds.compute = seconds_since(start);
  if (job_.verify) verify(graph, matrices, record);
  if (mode.is_real) {
    record.residual_limit = operation_->verify_limit;
    judge("residual", record.residual, operation_->verify_limit);
    judge("loss of orthogonality", record.orthogonality, residual_limit);
    warn(record);
  }
  if (!writes_last_) return;

  if (overwrites_) mode.before_overwriting();
  start = Clock::now();
  for (std::size_t i = 0; i < writers_.size(); ++i) writers_[i].store_all(graph, matrices[i]);
  graph.wait();
  record.seconds.compute += seconds_since(start);
}

void Program::verify(Graph& graph, std::vector<TiledMatrix>& matrices, RunRecord& record) const {
  const auto start = Clock::now();
  std::vector<ProductFactor> found;
  for (std::size_t i = 0; i < matrices.size(); ++i) {
    // Where a result has been written, it is that copy which is checked.
    const bool is_written = i < writers_.size() && !writes_last_ && writers_[i].has_sinks();
    if (is_written) matrices[i] = writers_[i].read_back(graph);
    found.push_back({.matrix = &matrices[i], .reloadable = is_written});
  }
  const Residuals residuals = operation_->verify(graph, found);
  record.residual = residuals.residual;
  record.orthogonality = residuals.orthogonality;
  record.verify_seconds = seconds_since(start);
}

void Program::judge(std::string_view what, std::optional<double> figure, double limit) const {
  // The inputs and the result are known to be finite by now.
  if (std::isnan(figure.value_or(0))) {
    fail(ErrorKind::numerical,
         OPTION("verify") " cannot judge this result, since its own sums overflow {}: scale the input down, or leave " OPTION("verify") " out",
         name_of(operation_->workload.dtype));
  }
  if (figure.value_or(0) >= limit) {
    fail(ErrorKind::numerical,
         OPTION("verify") " failed: the scaled {} is {:.3g}, and it must be below {:.3g}. {}", what,
         figure.value_or(0), limit, operation_->if_verify_fails);
  }
}

void Program::warn(RunRecord& record) const {
  const Ranks& ranks = *pass_.ranks;
  record.warnings = operation_->warnings(record, ranks.any(writers_.front().range().has_digits), pass_);
  if (ranks.any(std::ranges::any_of(writers_,
                                    [](const ResultWriter& of) { return of.range().has_infinity.load(); }))) {
    hooks_.notify(
        fmt::format("a residual or a singular value overflows {} and is given as Inf, which does not "
                    "affect the solution",
                    name_of(real_type_of(operation_->workload.dtype))));
  }
}

}  // namespace outcore
