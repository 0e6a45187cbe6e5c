#include "api/run.hpp"

#include <algorithm>
#include <cmath>

#include "api/operation.hpp"
#include "api/stage_clock.hpp"
#include "io/formats.hpp"
#include "io/store.hpp"
#include "starpu/disk_store.hpp"
#include "starpu/machine.hpp"

namespace outcore {
namespace {

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

Outlet outlet_to(Graph& graph, const ResultForm& form, const std::shared_ptr<Sink>& sink) {
  const auto deliver = [&graph, form, sink](Tile tile) {
    if (form.can_overflow) graph.submit(CheckResult{form.structure}, tile);
    if (sink) {
      graph.submit(Store{sink, form.structure, form.as_adjoint}, tile);
    } else if (!form.can_overflow) {
      // A result is not done while only a GPU has it.
      graph.submit(Inspect{[](TileView /*on_host*/) {}}, tile);
    }
  };
  return {.on_final = deliver, .keep = !sink};
}

TiledMatrix read_back(Graph& graph, const ResultForm& form, const std::shared_ptr<Sink>& sink) {
  Reading reading{sink->info().dtype, form.structure,
                  form.as_adjoint ? std::optional(Triangle::upper) : std::nullopt};
  reading.allow_non_finite = !form.can_overflow;
  return tiles_of(graph, std::make_shared<const Input>(sink, reading));
}

Allowance allowance_for(const Limits& limits, const Hooks& hooks) {
  return {.scratch = choose_scratch_directory(limits),
          .threads = choose_cpus(limits),
          .memory = std::min(limits.host_memory.value_or(64 * MiB), 64 * MiB),
          .cancellation = hooks.cancellation};
}

class Run {
 public:
  Run(const Job& job, const Hooks& hooks)
      : job_(job),
        hooks_(hooks),
        allowance_(allowance_for(job.limits, hooks)),
        operation_(make_operation(job, allowance_)) {
    Workload& workload = operation_->workload;
    for (const auto& [form, file] : operation_->results) {
      sinks_.push_back(file ? prepare_sink(*file, form.shape, form.is_vector, form.dtype_for(workload.dtype))
                            : nullptr);
    }
    if (job.verify) {
      const Index longest = std::max({workload.extent.rows, workload.extent.cols, workload.extent.depth});
      workload.shapes.push_back({longest, probe_columns});
    }
    report_ = {.command = job.command,
               .dtype = workload.dtype,
               .shape = operation_->inputs.front()->info().shape,
               .flops = workload.flops,
               .scratch_directory = allowance_.scratch,
               .dry_run = job.dry_run,
               .jitter = operation_->jitter};
  }

  Report perform() && {
    plan();
    if (!job_.dry_run) {
      for_each_sink([&](Sink& sink) { sink.open(allowance_); });
      operation_->prepare(allowance_);
      report_.jitter = operation_->jitter;
      try {
        execute();
      } catch (const Error& error) {
        // Tiles load only when needed, so a failure may hide the true cause: an invalid entry not yet seen.
        if (error.kind() == ErrorKind::input || error.kind() == ErrorKind::numerical) check_inputs();
        throw;
      }
      for_each_sink([&](Sink& sink) { sink.finish(allowance_); });
    }
    hooks_.cancellation.check();
    report_.seconds.total = seconds_since(start_);
    hooks_.before_publishing(report_);
    if (!job_.dry_run) for_each_sink([](Sink& sink) { sink.publish(); });
    return std::move(report_);
  }

 private:
  void for_each_sink(const std::function<void(Sink&)>& action) const {
    for (const auto& sink : sinks_) {
      if (sink) action(*sink);
    }
  }

  void plan() {
    Resources& resources = report_.resources = choose_resources(job_.limits, report_.flops, hooks_.notify);
    if (operation_->workload.sweeps && resources.gpus > 1) {
      if (job_.limits.gpus) hooks_.notify(job_.command + " uses only one GPU");
      resources.gpu_ids.resize(resources.gpus = 1);
    }
    report_.plan = make_plan(
        operation_->workload, report_.resources,
        [&](Graph& graph) {
          Report unused;
          submit(graph, unused);
        },
        hooks_.cancellation);
    report_.tally = report_.plan.tally;
    if (report_.tally.scratch_extent == 0) return;
    if (!job_.dry_run) DiskStore::check_room(report_.scratch_directory, report_.tally.scratch_extent);
    if (is_in_memory(report_.scratch_directory)) {
      hooks_.notify(fmt::format(
          "the scratch folder {} is in RAM, so spilling saves no memory: name a disk with --scratch",
          report_.scratch_directory.string()));
    }
  }

  void execute() {
    const Plan& plan = report_.plan;
    report_.tally = {};
    double effort = 0;
    StageClock stages(report_);
    const auto count = [&](const Completion& done) {
      report_.tally.add(done.command);
      stages.add(done);
      effort += plan.effort_of(done.command);
      hooks_.on_completion(done, plan.effort > 0 ? effort / plan.effort : 1);
    };
    std::shared_ptr<const void> matrices;  // if the graph unwinds first, running commands still name them
    const auto executor = start_executor(plan, {report_.scratch_directory, count, hooks_.cancellation});
    if (!executor->pinned())
      hooks_.notify("the driver refused to pin host memory, so copies to the GPU will be slow");
    TieredGraph graph(plan.residency, *executor);
    matrices = graph.matrices();
    report_.seconds.setup = seconds_since(start_);
    stages.start();
    submit(graph, report_);

    judge("residual", report_.residual);
    judge("loss of orthogonality", report_.orthogonality);
  }

  void judge(std::string_view what, std::optional<double> figure) const {
    // The inputs and the result are known to be finite by now.
    if (std::isnan(figure.value_or(0))) {
      fail(ErrorKind::numerical,
           "--verify cannot judge this result, since its own sums overflow {}: scale the input down, or "
           "leave --verify out",
           name_of(report_.dtype));
    }
    if (figure.value_or(0) >= residual_limit) {
      fail(ErrorKind::numerical, "--verify failed: the scaled {} is {:.3g}, and it must be below {}. {}",
           what, figure.value_or(0), residual_limit, operation_->if_verify_fails);
    }
  }

  /// The whole program, for dry runs and the real one alike.
  void submit(Graph& graph, Report& report) {
    std::vector<Outlet> outlets;
    outlets.reserve(sinks_.size());
    for (std::size_t i = 0; i < sinks_.size(); ++i)
      outlets.push_back(outlet_to(graph, operation_->results[i].form, sinks_[i]));
    const auto start = Clock::now();
    std::vector<TiledMatrix> matrices = operation_->compute_all(graph, outlets);
    graph.begin_stage({});
    for (const auto& [scalar, figure] :
         {std::pair{&operation_->logdet, &report.logdet}, std::pair{&operation_->rank, &report.rank},
          std::pair{&operation_->rcond, &report.rcond}}) {
      if (auto matrix = std::exchange(*scalar, std::nullopt))
        *figure = graph.await_scalar(std::move(*matrix));
    }
    graph.wait();
    report.seconds.compute = seconds_since(start);
    if (!job_.verify) return;

    std::vector<Factor> found;
    for (std::size_t i = 0; i < sinks_.size(); ++i) {
      // Where there is a file, it is the file that is checked.
      if (sinks_[i]) matrices[i] = read_back(graph, operation_->results[i].form, sinks_[i]);
      found.push_back({.matrix = &matrices[i], .reloadable = sinks_[i] != nullptr});
    }
    const Verdict verdict = operation_->verify_all(graph, found);
    report.residual = verdict.residual;
    report.orthogonality = verdict.orthogonality;
    report.seconds.verify = seconds_since(start) - report.seconds.compute;
  }

  void check_inputs() const {
    const int threads = report_.plan.workers.cpu;
    const Bytes buffer_bytes = std::clamp(report_.resources.host_budget / 4 / threads, KiB, 8 * MiB);
    for (const auto& input : operation_->inputs) input->check_all(threads, buffer_bytes, hooks_.cancellation);
  }

  Clock::time_point start_ = Clock::now();
  const Job& job_;
  const Hooks& hooks_;
  Allowance allowance_;
  std::unique_ptr<Operation> operation_;
  std::vector<std::shared_ptr<Sink>> sinks_;  // for each result; null where it has no file
  Report report_;
};

}  // namespace

Report run(const Job& job, const Hooks& hooks) { return Run(job, hooks).perform(); }

}  // namespace outcore
