#include "job/program.hpp"

#include "io/formats.hpp"
#include "io/lazy/derivation.hpp"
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

Labels labels_for(const ResultForm& form, const std::vector<SourcePtr>& inputs) {
  if (form.rows == RowsOf::nothing || inputs.empty()) return {};
  const SourceInfo& a = inputs.front()->info();
  if (form.rows == RowsOf::columns_of_a && !a.is_hermitian) return a.column_labels;
  return a.row_labels || form.rows != RowsOf::rows_of_a_and_b ? a.row_labels
                                                              : inputs.at(1)->info().row_labels;
}

bool is_labelled_text(const ResultWriter& writer) {
  return std::ranges::any_of(writer.own_sinks(), [](const auto& sink) {
    return sink->info().format == "text" && sink->info().row_labels;
  });
}

Figures await_figures(Graph& graph, FigureTiles tiles) {
  const auto await = [&](std::optional<TiledMatrix>& tile) {
    return tile ? std::optional(graph.await_scalar(std::move(*tile))) : std::nullopt;
  };
  return {await(tiles.logdet),    await(tiles.angle),       await(tiles.rank),  await(tiles.rcond),
          await(tiles.condition), await(tiles.trial_error), await(tiles.growth)};
}

constexpr Index most_shown_values = 10;

std::vector<double> await_column(Graph& graph, const TiledMatrix& column) {
  const auto entries = std::make_shared<std::vector<double>>(column.shape().rows);
  const auto copy = [entries](TileView tile) {
    for (Index i = 0; i < tile.rows; ++i)
      entries->at(tile.first_row + i) =
          tile.dtype == DType::f32 ? tile.at<float>(i, 0) : tile.at<double>(i, 0);
  };
  graph.for_each_tile(column, [&](Tile tile) { graph.submit(Inspect{copy}, tile); });
  graph.wait();
  return *entries;
}

}  // namespace

Program::Program(const Job& job, const Hooks& hooks, RuntimeContext& context, OpenInputs& inputs,
                 std::unique_ptr<Operation> operation)
    : job_(job),
      hooks_(hooks),
      pass_(choose_pass_context(job.limits, hooks.cancellation, *context.ranks)),
      held_results_(context.held_results),
      inputs_(inputs) {
  pass_.modelled_ranks = job.ranks.value_or(1);
  operation_ = operation ? std::move(operation) : make_operation(job, pass("scanning"), &inputs.sources);
  refuse_shared_files(job);
  check_same_job(*pass_.ranks, job, *operation_);
  bool overlaps = job.overwrite;
  for (ResultForm form : operation_->results) {
    // Until the shape is known, an empty result shows that the destination can be written at all.
    if (form.is_sized_late && !job.dry_run) (form.is_vector ? form.shape.rows : form.shape.cols) = 0;
    writers_.push_back(writer_for(form, job.dry_run || form.is_sized_late));
    for (const auto& input : operation_->inputs)
      overlaps = overlaps || writers_.back().overlaps(*input->source());
  }
  if (job.labels && !pass_.ranks->any(std::ranges::any_of(writers_, is_labelled_text))) {
    pass({}).warn(std::ranges::any_of(operation_->results, [&](const ResultForm& form) { return labels_for(form, inputs.sources) != nullptr; })
                      ? OPTION("labels") " has no effect, because no result with a row for each label goes to a .csv, .tsv or .txt file"
                      : OPTION("labels") " has no effect, because the input has no labels for the rows of any result");
  }
  overwrites_ = pass_.ranks->any(overlaps);
  writes_last_ = overwrites_ || job.checkpoint ||
                 std::ranges::any_of(operation_->results, &ResultForm::is_sized_late) ||
                 (job.verify && !std::ranges::all_of(writers_, &ResultWriter::can_read_back));
  if (overwrites_ && !operation_->can_overwrite)
    fail(ErrorKind::usage, "{} cannot write over its input: give the result memory of its own", job.command);
  spare_ = find_spare_triangle();
}

ResultWriter Program::writer_for(const ResultForm& form, bool is_stand_in) const {
  const auto given = job_.outputs.find(form.key);
  return {form,
          given == job_.outputs.end() ? Destination{} : given->second,
          {labels_for(form, inputs_.sources), job_.labels},
          operation_->workload.dtype,
          is_stand_in,
          held_results_,
          pass_};
}

// The plan has left no room for a held result of unknown size, so it stays in RAM only if the run has some to
// spare.
void Program::size_late_results(const std::vector<TiledMatrix>& matrices, const RunRecord& record) {
  for (std::size_t i = 0; i < writers_.size(); ++i) {
    ResultForm form = operation_->results[i];
    if (!form.is_sized_late) continue;
    form.shape = matrices[i].shape();
    writers_[i] = writer_for(form, false);
    const Bytes spare = record.resources.host_budget - record.plan.peak_host(record.plan.tally);
    held_results_.start_newest_within(spare, pass("spilling"));
    writers_[i].check_room();
    for (const auto& sink : writers_[i].own_sinks()) sink->open(pass("writing"));
  }
}

// An input can only spare a triangle that the other one would restore.
std::optional<SpareTriangle> Program::find_spare_triangle() const {
  if (!operation_->holds_one_triangle || job_.checkpoint) return std::nullopt;
  const std::optional<SpareTriangle> spare = writers_.front().spare_triangle();
  if (!spare || !overwrites_) return spare;
  const Input& input = *operation_->inputs.front();
  const bool is_mirrored = input.compares() && input.reading().structure == Structure::hermitian;
  return is_mirrored && input.source()->gpu_array() == spare->array ? spare : std::nullopt;
}

bool Program::lend_spare_triangle(Graph& graph, const RunMode& mode) const {
  const SizingBasis& sizing = graph.sizing();
  const double needed =
      1.25 * operation_->workload.elements * static_cast<double>(size_of(operation_->workload.dtype));
  if (!spare_ || spare_->array.gpu != sizing.gpu.only || needed < static_cast<double>(sizing.arithmetic))
    return false;
  if (overwrites_) {
    const auto& input = operation_->inputs.front();
    const TiledMatrix a = tiles_of(graph, input);
    graph.for_each_tile(a, [&](Tile tile) {
      graph.submit(StoreOnGpu{}, tile);
      graph.discard(tile);
    });
    graph.wait();
    if (mode.is_real) {
      input->note_compared();
      tile_in_input_ = sizing.tile;
    }
  }
  graph.lend(spare_->annex(sizing.tile));
  return true;
}

void Program::repair_input(WarmStart& warm) const {
  if (const auto tile = std::exchange(tile_in_input_, std::nullopt))
    spare_.value().mirror_lower_triangle(*tile, warm);
}

Workload Program::workload() const {
  Workload all = operation_->workload;
  if (job_.verify)
    all.shapes.push_back({std::max({all.extent.rows, all.extent.cols, all.extent.depth}), probe_columns});
  double on_host = 0;
  const auto count = [&](Shape shape, std::optional<int> gpu, bool needs_host) {
    if (!all.gpu_with_data) all.gpu_with_data = gpu;
    (needs_host ? on_host : all.derived_entries) += volume(shape.rows, shape.cols, 1);
  };
  for (const auto& input : operation_->inputs) {
    const GpuShareOfSource share = gpu_share_of(*input->source());
    if (share.is_computed) count(input->info().shape, share.gpu, false);
    if (!share.is_computed || share.has_host_matrix) count(input->info().shape, std::nullopt, true);
  }
  for (const ResultWriter& writer : writers_) {
    const bool may_stay = writer.is_held() && job_.limits.keep_on_gpu;
    if (writer.has_sinks()) count(writer.outcome().spec.shape, writer.gpu(), !writer.gpu() && !may_stay);
  }
  all.stays_on_gpu = all.derived_entries > 16 * on_host && (all.gpu_with_data || job_.limits.keep_on_gpu);
  return all;
}

PassContext Program::pass(std::string_view activity) {
  PassContext shown = pass_;
  shown.progress = [this, activity](double fraction) { hooks_.on_pass(activity, fraction); };
  shown.warn = [this](const std::string& doubt) {
    if (std::ranges::count(inputs_.warnings, doubt) == 0) hooks_.warn(inputs_.warnings.emplace_back(doubt));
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

void Program::submit(Graph& graph, RunRecord& record, const RunMode& mode) {
  auto start = Clock::now();
  const bool has_annex = lend_spare_triangle(graph, mode);
  const bool writes_last = writes_last_ || has_annex;
  // A checkpoint counts the checks among its tasks, so they must not depend on where the data lies.
  const bool checks_on_gpu = !job_.checkpoint && (workload().gpu_with_data || job_.limits.keep_on_gpu);
  std::vector<Outlet> outlets;
  outlets.reserve(writers_.size());
  for (const ResultWriter& writer : writers_)
    outlets.push_back(writer.outlet(graph, writes_last, checks_on_gpu));
  const ResultForm& main = operation_->results.front();
  if (main.is_spectrum && main.shape.rows <= most_shown_values) outlets.front().keep = true;
  graph.allow_emulation(true);
  auto [matrices, figures, iterations, passes, flops, doubt, certified_within] =
      operation_->submit(graph, outlets);
  graph.allow_emulation(false);
  graph.begin_stage({});
  graph.seal();
  if (iterations) record.iterations = iterations;
  record.passes += passes;
  record.certified_within = certified_within;
  if (main.is_sized_late) record.count = matrices.front().shape().rows;
  record.flops = flops.value_or(record.flops);
  if (main.is_spectrum && matrices.front().shape().rows <= most_shown_values)
    record.spectrum = await_column(graph, matrices.front());
  static_cast<Figures&>(record) = await_figures(graph, std::move(figures));
  graph.wait();
  record.seconds.compute = seconds_since(start);
  if (job_.verify) verify(graph, matrices, writes_last, record);
  if (mode.is_real) {
    record.residual_limit = operation_->verify_limit;
    judge("residual", record.residual, operation_->verify_limit);
    judge("loss of orthogonality", record.orthogonality, residual_limit);
    warn(record);
    if (doubt) record.warnings.push_back(*doubt);
  }
  if (!writes_last) return;

  if (mode.is_real) size_late_results(matrices, record);
  if (overwrites_) mode.before_overwriting();
  start = Clock::now();
  tile_in_input_.reset();
  if (has_annex) writers_.front().store_around_annex(graph, matrices.front());
  for (std::size_t i = 0; i < writers_.size() && !has_annex; ++i) writers_[i].store_all(graph, matrices[i]);
  graph.wait();
  record.seconds.compute += seconds_since(start);
}

void Program::verify(Graph& graph, std::vector<TiledMatrix>& matrices, bool writes_last,
                     RunRecord& record) const {
  const auto start = Clock::now();
  graph.allow_deriving(false);  // A fault on a GPU must not vouch for itself.
  std::vector<ProductFactor> found;
  for (std::size_t i = 0; i < matrices.size(); ++i) {
    // Where a result has been written, it is that copy which is checked.
    const bool is_written = i < writers_.size() && !writes_last && writers_[i].has_sinks();
    if (is_written) matrices[i] = writers_[i].read_back(graph);
    found.push_back({.matrix = &matrices[i], .reloadable = is_written});
  }
  const Residuals residuals = operation_->verify(graph, found);
  graph.allow_deriving(true);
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
