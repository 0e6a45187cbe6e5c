#include "api/run.hpp"

#include <cmath>

#include "api/operation.hpp"
#include "io/formats.hpp"
#include "io/store.hpp"
#include "starpu/disk_store.hpp"
#include "starpu/machine.hpp"

namespace outcore {
namespace {

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

class Run {
 public:
  Run(const Job& job, const Hooks& hooks)
      : job_(job), hooks_(hooks), operation_(make_operation(job, choose_cpus(job.limits))) {
    Workload& workload = operation_->workload;
    const ResultForm& form = operation_->form;
    if (job.output) sink_ = prepare_sink(*job.output, form.shape, form.is_vector, workload.dtype);
    if (job.verify) {
      const Index longest = std::max({workload.extent.rows, workload.extent.cols, workload.extent.depth});
      workload.shapes.push_back({longest, probe_columns});
    }
    report_ = {.command = job.command,
               .dtype = workload.dtype,
               .shape = operation_->inputs.front()->info().shape,
               .flops = workload.flops,
               .scratch_directory = choose_scratch_directory(job.limits),
               .dry_run = job.dry_run,
               .jitter = operation_->jitter};
  }

  Report perform() && {
    plan();
    if (!job_.dry_run) {
      if (sink_) sink_->open();
      try {
        execute();
      } catch (const Error& error) {
        // Tiles load only when needed, so a failure may hide the true cause: an invalid entry not yet seen.
        if (error.kind() == ErrorKind::input || error.kind() == ErrorKind::numerical) check_inputs();
        throw;
      }
    }
    hooks_.cancellation.check();
    report_.seconds.total = seconds_since(start_);
    hooks_.before_publishing(report_);
    if (sink_ && !job_.dry_run) sink_->publish();
    return std::move(report_);
  }

 private:
  void plan() {
    report_.resources = choose_resources(job_.limits, report_.flops, hooks_.notify);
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
    const auto count = [&](const Completion& done) {
      report_.tally.add(done.command);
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
    submit(graph, report_);

    // The inputs and the result are known to be finite by now.
    if (std::isnan(report_.residual.value_or(0))) {
      fail(ErrorKind::numerical,
           "--verify cannot judge this result, since its own sums overflow {}: scale the input down, or "
           "leave --verify out",
           name_of(report_.dtype));
    }
    if (report_.residual && *report_.residual >= residual_limit) {
      fail(ErrorKind::numerical,
           "--verify failed: the scaled residual is {:.3g}, and it must be below {}. `outcore doctor` checks "
           "the libraries",
           *report_.residual, residual_limit);
    }
  }

  /// The whole program, for dry runs and the real one alike.
  void submit(Graph& graph, Report& report) {
    const ResultForm& form = operation_->form;
    const auto deliver = [&](Tile tile) {
      if (form.can_overflow) graph.submit(CheckResult{form.structure}, tile);
      if (sink_) {
        graph.submit(Store{sink_, form.structure, form.as_adjoint}, tile);
      } else if (!form.can_overflow) {
        graph.submit(Inspect{[](TileView /*on_host*/) {}},
                     tile);  // a result is not done while only a GPU has it
      }
    };
    const auto start = Clock::now();
    TiledMatrix result = operation_->compute(graph, {.on_final = deliver, .keep = !sink_});
    if (auto logdet = std::exchange(operation_->logdet, std::nullopt))
      report.logdet = graph.await_scalar(std::move(*logdet));
    graph.wait();
    report.seconds.compute = seconds_since(start);
    if (!job_.verify) return;

    // Where there is a file, it is the file that is checked.
    if (sink_) {
      Reading reading{report_.dtype, form.structure,
                      form.as_adjoint ? std::optional(Triangle::upper) : std::nullopt};
      reading.allow_non_finite = !form.can_overflow;
      result = tiles_of(graph, std::make_shared<const Input>(sink_, reading));
    }
    report.residual = operation_->verify(graph, {.matrix = &result, .reloadable = sink_ != nullptr});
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
  std::unique_ptr<Operation> operation_;
  std::shared_ptr<Sink> sink_;
  Report report_;
};

}  // namespace

Report run(const Job& job, const Hooks& hooks) { return Run(job, hooks).perform(); }

}  // namespace outcore
