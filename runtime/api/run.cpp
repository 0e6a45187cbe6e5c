#include "api/run.hpp"

#include <algorithm>

#include "algorithms/refine/refine.hpp"
#include "api/checkpointing.hpp"
#include "api/description.hpp"
#include "api/job_program.hpp"
#include "api/stage_clock.hpp"
#include "api/turn.hpp"
#include "checkpoint/replay.hpp"
#include "residency/distributed_graph.hpp"
#include "starpu/disk_store.hpp"
#include "starpu/machine.hpp"

namespace outcore {
namespace {

Allowance allowance_for(const Job& job, const Hooks& hooks) {
  Allowance allowance = choose_allowance(job.limits, hooks.cancellation);
  allowance.modelled_ranks = job.ranks.value_or(1);
  return allowance;
}

/// The order of the matrix on which a vendor's routine has given up on any rank, or 0. Collective.
Index order_given_up(const Error& error, const Ranks& ranks) {
  const auto* const own = dynamic_cast<const VendorGaveUp*>(&error);
  return std::ranges::max(ranks.join(std::vector{own != nullptr ? own->order : 0}));
}

// NOLINTBEGIN(misc-no-recursion): a run may start one more, which has no default cutoff and so starts none
class Run {
 public:
  Run(const Job& job, const Hooks& hooks, Context& context)
      : job_(job),
        hooks_(hooks),
        context_(context),
        allowance_(allowance_for(job, hooks)),
        operation_(make_operation(job, pass("scanning"))),
        program_(job, *operation_, context.holdings, allowance_) {
    const Workload& workload = operation_->workload;
    report_ = {.command = job.command,
               .dtype = workload.dtype,
               .shape = operation_->inputs.front()->info().shape,
               .flops = workload.flops,
               .scratch_directory = allowance_.scratch,
               .dry_run = job.dry_run,
               .jitter = operation_->jitter};
    if (job.checkpoint && !job.dry_run)
      report_.resumed = checkpoint_.emplace(job, *operation_, hooks).resumes();
  }

  [[nodiscard]] DType dtype() const { return report_.dtype; }
  [[nodiscard]] bool resumes() const { return report_.resumed; }

  /// Counts an attempt at refinement, which began at `start`, as part of this run.
  void follow(const Unrefined& failure, Clock::time_point start, bool had_resumed) {
    report_.resumed = report_.resumed || had_resumed;
    report_.iterations = failure.iterations;
    report_.fallback = true;
    begin_at(start);
  }

  /// Counts the time of an earlier attempt as part of this run.
  void begin_at(Clock::time_point start) {
    early_seconds_ = std::chrono::duration<double>(start_ - start).count();
    start_ = start;
  }

  Record perform() && {
    choose_resources();
    if (!job_.dry_run) refuse_what_cannot_fit();
    plan();
    check_scratch();
    if (!job_.dry_run) {
      program_.for_each_sink([&](Sink& sink) { sink.open(allowance_); });
      const auto start = Clock::now();
      operation_->prepare(pass("parsing"));
      check_same_inputs(*operation_, allowance_);
      report_.jitter = operation_->jitter;
      early_seconds_ += seconds_since(start);
      if (checkpoint_) checkpoint_->check_inputs(report_.plan, program_.overwrites());
      if (program_.overwrites()) find_scaled_rank();  // The input will be gone afterwards.
      execute_and_explain();
      const auto end = Clock::now();
      check_copies();
      program_.for_each_sink([&](Sink& sink) { sink.finish(pass("writing")); });
      if (doubts_rank()) check_rank();
      report_.seconds.compute += early_seconds_ + seconds_since(end);
    }
    if (!checkpoint_) hooks_.cancellation.check();  // to finish now is the best way to save
    report_.seconds.total = seconds_since(start_);
    report_.input_warnings = input_warnings_;
    std::vector<PendingFile*> files;
    hooks_.before_publishing(report_, files);
    ranks_.barrier();
    if (ranks_.is_first()) publish(std::move(files));
    report_.results = program_.outcomes();
    if (checkpoint_) checkpoint_->finish(report_);
    // They would keep the inputs alive.
    report_.plan.samples.clear();
    report_.plan.sampled_matrices.reset();
    return std::move(report_);
  }

 private:
  [[nodiscard]] Allowance pass(std::string_view activity) {
    Allowance allowance = allowance_;
    allowance.progress = [this, activity](double fraction) { hooks_.on_pass(activity, fraction); };
    allowance.warn = [this](const std::string& doubt) {
      if (std::count(input_warnings_.begin(), input_warnings_.end(), doubt) > 0) return;
      input_warnings_.push_back(doubt);
      hooks_.warn(doubt);
    };
    return allowance;
  }

  void publish(std::vector<PendingFile*> files) const try {
    if (!job_.dry_run) program_.for_each_sink([&](Sink& sink) { files.push_back(sink.finished_file()); });
    PendingFile::publish(files);
  } catch (const Error&) {
    hooks_.cancellation.check();  // a signal to one of several ranks removes the files' temporary names
    throw;
  }

  void choose_resources() {
    Resources& resources = report_.resources =
        job_.ranks ? model_resources(job_.limits, *job_.ranks)
                   : outcore::choose_resources(job_.limits, operation_->workload,
                                               !context_.warm.devices.empty(), hooks_.notify, ranks_);
    if (operation_->workload.sweeps && resources.gpus > 1) {
      if (job_.limits.gpus)
        hooks_.notify(job_.command + " uses only one GPU" + (resources.ranks > 1 ? " of each rank" : ""));
      resources.gpu_ids.resize(resources.gpus = 1);
    }
    if (checkpoint_) checkpoint_->constrain(resources);
    if (const auto remark = remark_on_gpu_environment(operation_->workload.tile_dtype());
        remark && resources.gpus > 0)
      hooks_.notify(*remark);
  }

  /// Planning a huge job takes long, and a lower bound on its needs often decides the matter. Smaller jobs go
  /// on to the plan, which knows the exact figure.
  void refuse_what_cannot_fit() const {
    constexpr double quickly_planned = 16.0 * GiB;
    program_.check_room();
    const Workload& workload = operation_->workload;
    const Resources& resources = report_.resources;
    const double spilled =
        workload.least_kept * static_cast<double>(size_of(workload.tile_dtype())) / resources.ranks -
        static_cast<double>(resources.host_budget) -
        static_cast<double>(resources.gpu_budget) * resources.gpus;
    double needed = std::max(spilled, 0.0);
    program_.for_each_sink([&](Sink& sink) { needed += static_cast<double>(sink.info().scratch); });
    if (needed > quickly_planned)
      DiskStore::check_room(report_.scratch_directory, static_cast<Bytes>(std::min(needed, 0x1p62)),
                            "at least ");
  }

  void plan() {
    const Resources& resources = report_.resources;
    const Bytes held = std::ranges::max(
        ranks_.join(std::vector{context_.holdings.fit(resources.host_budget / 2, job_.dry_run, allowance_)}));
    try {
      plan_beside(held);
    } catch (const Error& error) {
      if (held == 0 || error.kind() != ErrorKind::resources) throw;
      plan_beside(0);
      context_.holdings.fit(0, job_.dry_run, allowance_);
    }
  }

  /// `held` bytes of the host budget are taken.
  void plan_beside(Bytes held) {
    Resources left = report_.resources;
    left.host_budget -= held;
    const auto program = [&](Graph& graph) {
      std::optional<Replay> replay;
      Record unused;
      program_.submit(resumed(graph, replay), unused, {});
    };
    report_.plan = make_plan(operation_->workload, left, program, hooks_.cancellation);
    report_.plan.host_overhead += held;
    report_.set_tallies(report_.plan.rank_tallies);
  }

  void check_scratch() {
    Bytes needed = report_.plan.tally.scratch_extent;
    program_.for_each_sink([&](Sink& sink) { needed += sink.info().scratch; });
    report_.staged = needed - report_.plan.tally.scratch_extent;
    for (const auto& input : operation_->inputs) report_.staged += input->info().scratch;
    if (needed > 0 && !job_.dry_run) DiskStore::check_room(report_.scratch_directory, needed);
    if (report_.peak_scratch() > 0 && is_in_memory(report_.scratch_directory)) {
      hooks_.notify(fmt::format(
          "the scratch folder {} is in RAM, so spilling saves no memory: name a disk with --scratch",
          report_.scratch_directory.string()));
    }
  }

  void execute_and_explain() try {
    ranks_.together([&] { execute(); });
  } catch (const Error& error) {
    // Tiles load only when needed, so a failure may hide the true cause: an invalid entry not yet seen.
    if (error.kind() == ErrorKind::input || error.kind() == ErrorKind::numerical)
      ranks_.together([&] { check_inputs(); });
    if (error.kind() != ErrorKind::numerical) throw;
    if (checkpoint_ && ranks_.is_first()) checkpoint_->abandon();  // it leads only here
    if (operation_->underflows.empty() || order_given_up(error, ranks_) > 0) throw;
    fail(ErrorKind::numerical, "{}. That may be why {}", operation_->underflows.front(), error.what());
  }

  [[nodiscard]] bool doubts_rank() const {
    return operation_->default_cutoff &&
           report_.rank < static_cast<double>(std::min(report_.shape.rows, report_.shape.cols));
  }

  void find_scaled_rank() {
    const std::optional<Job> job = job_for_scaled_rank(job_, *operation_, pass("scaling"));
    if (!job) return;
    const Hooks quiet{.cancellation = hooks_.cancellation};
    scaled_rank_ = Run(*job, quiet, context_).perform().rank.value();
  }

  void check_rank() {
    if (!program_.overwrites()) find_scaled_rank();
    if (auto doubt = doubt_rank(report_.rank.value(), scaled_rank_, *operation_))
      report_.warnings.push_back(*doubt);
  }

  void execute() {
    const Plan& plan = report_.plan;
    Tally tally;
    double effort = 0;
    StageClock stages(report_);
    const auto count = [&](const Completion& done) {
      tally.add(done.command);
      stages.add(done);
      effort += plan.effort_of(done.command);
      hooks_.on_completion(done, effort < plan.effort ? effort / plan.effort : 1);
    };
    std::shared_ptr<const void> matrices;  // if the graph unwinds first, running commands still name them
    constexpr std::chrono::milliseconds set_up_time{850};
    const auto early =
        std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(early_seconds_));
    ExecutorOptions options{report_.scratch_directory, count, hooks_.cancellation, &context_.warm,
                            start_ + early + set_up_time};
    if (checkpoint_) {
      options.cancellation.requested = nullptr;  // the recorder stops the run, between two tasks
      options.seconds_ahead = checkpoint_->seconds_ahead();
    }
    const auto executor = start_executor(plan, std::move(options));
    bool is_pinned = true;
    const auto check_pinning = [&] {
      if (!executor->tiers().pinned() && std::exchange(is_pinned, false))
        hooks_.notify("the driver refused to pin host memory, so copies to the GPU are slow");
    };
    check_pinning();
    const std::unique_ptr<Recorder> recorder = checkpoint_ ? checkpoint_->record(plan, *executor) : nullptr;
    const std::unique_ptr<Graph> graph =
        make_graph(plan.residency,
                   {{ranks_.index(), recorder ? recorder.get() : static_cast<CommandSink*>(executor.get())}});
    matrices = graph->matrices();
    try {
      ranks_.together([&] {
        report_.seconds.setup = seconds_since(start_) - early_seconds_;
        stages.start();
        std::optional<Replay> replay;
        program_.submit(resumed(*graph, replay), report_,
                        {.is_real = true,
                         .before_overwriting =
                             [&] {
                               if (recorder)
                                 recorder->ignore_stops();  // a checkpoint is of no use without the input
                             },
                         .notify = hooks_.notify});
      });
    } catch (...) {
      executor->abandon();
      throw;
    }
    report_.set_tallies(ranks_.join(std::vector{tally}));
    check_pinning();  // some is pinned in the background
    if (recorder) {
      // Passes over the files are still to come, and no tiles will exist for a signal to save.
      if (ranks_.any(report_.staged > 0) || doubts_rank()) recorder->save();
      report_.checkpoints = recorder->counts();
    }
  }

  Graph& resumed(Graph& graph, std::optional<Replay>& replay) {
    if (!job_.checkpoint) return graph;
    return replay.emplace(graph, checkpoint_ ? &checkpoint_->store() : nullptr, report_.resources.ranks);
  }

  void check_copies() const {
    for (const auto& input : operation_->inputs) input->source()->check_copy(allowance_);
  }

  void check_inputs() const {
    check_copies();
    const int threads = report_.plan.workers.cpu;
    const Bytes buffer_bytes = std::clamp(report_.resources.host_budget / 4 / threads, KiB, 8 * MiB);
    for (const auto& input : operation_->inputs) input->check_all(threads, buffer_bytes, hooks_.cancellation);
  }

  Clock::time_point start_ = Clock::now();
  const Job& job_;
  const Hooks& hooks_;
  Context& context_;
  const Ranks& ranks_ = *context_.ranks;
  Allowance allowance_;
  std::vector<std::string> input_warnings_;
  std::unique_ptr<Operation> operation_;
  JobProgram program_;
  std::optional<Checkpointing> checkpoint_;
  double early_seconds_ = 0;  // of work before the first task
  double scaled_rank_ = 0;
  Record report_;
};
// NOLINTEND(misc-no-recursion)

template <class Attempt>
Record on_all_ranks(const Context& context, Attempt attempt) {
  Record record;
  context.ranks->together([&] { record = attempt(); });
  return record;
}

/// A matrix of one tile goes whole to a vendor's routine. In smaller tiles it takes Outcore's own method.
Record run_or_use_own_method(Job job, const Hooks& hooks, Context& context) {
  // NOLINTNEXTLINE(clang-analyzer-deadcode.DeadStores): read after a catch, which the analyzer never enters
  const auto start = Clock::now();
  try {
    return on_all_ranks(context, [&] { return Run(job, hooks, context).perform(); });
  } catch (const Error& error) {
    const Index order = error.kind() == ErrorKind::numerical ? order_given_up(error, *context.ranks) : 0;
    if (order < 2) throw;
    hooks.notify(fmt::format("{}, so the job runs again with Outcore's own method", error.what()));
    job.limits.tile = order / 2;
  }
  Run again(job, hooks, context);
  again.begin_at(start);
  return std::move(again).perform();
}

Record refine_or_fall_back(Job job, const Hooks& hooks, Context& context) {
  // NOLINTNEXTLINE(clang-analyzer-deadcode.DeadStores): read after a catch, which the analyzer never enters
  const auto start = Clock::now();
  std::optional<Unrefined> failure;
  bool had_resumed = false;
  try {
    return on_all_ranks(context, [&] {
      Run attempt(job, hooks, context);
      had_resumed = attempt.resumes();
      return std::move(attempt).perform();
    });
  } catch (const Unrefined& unrefined) {
    failure.emplace(unrefined);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::numerical) throw;
    failure.emplace("it broke down in low precision", 0);
  }
  job.refine = false;
  job.is_fallback = true;
  Run fallback(job, hooks, context);
  fallback.follow(*failure, start, had_resumed);
  hooks.warn(fmt::format("refinement did not converge: {}. Falling back to a solve in {}", failure->what(),
                         name_of(fallback.dtype())));
  return std::move(fallback).perform();
}

}  // namespace

Record run(const Job& job, const Hooks& hooks, Context& context) {
  // A rank that gave up its wait would leave the others in theirs.
  const Turn turn(context.ranks->count() == 1 ? hooks.cancellation : Cancellation{});
  Hooks shared = hooks;
  shared.cancellation.ranks = context.ranks;
  return on_all_ranks(context, [&] {
    check_checkpoint_options(job);
    if (job.ranks && (!job.dry_run || context.ranks->count() > 1))
      fail(ErrorKind::usage,
           "--ranks is for a --dry-run in one process. To run as {0} ranks, start with mpirun -n {0}",
           *job.ranks);
    return job.refine ? refine_or_fall_back(job, shared, context)
                      : run_or_use_own_method(job, shared, context);
  });
}

void refuse_run(const Error& error, const Context& context) {
  if (context.ranks->count() > 1) {
    const Turn turn({});
    context.ranks->together([&] { throw Error(error); });
  }
  throw Error(error);
}

Record run(const Job& job, const Hooks& hooks) {
  Context context{hooks.cancellation.ranks};
  return run(job, hooks, context);
}

}  // namespace outcore
