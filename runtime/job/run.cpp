#include "job/run.hpp"

#include "job/attempt.hpp"
#include "job/process_lock.hpp"

namespace outcore {
namespace {

void check_copies(Program& program) {
  for (const auto& input : program.operation().inputs) input->source()->check_copy(program.pass("checking"));
}

void execute_or_find_cause(Attempt& attempt, Clock::time_point start) {
  const Ranks& ranks = *attempt.context.ranks;
  try {
    ranks.together([&] {
      try {
        execute_attempt(attempt, start);
      } catch (...) {
        attempt.program.repair_input(attempt.context.warm);
        throw;
      }
    });
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input && error.kind() != ErrorKind::numerical) throw;
    // Tiles load only when needed, so a failure may hide its true cause: an invalid entry not yet seen.
    ranks.together([&] {
      check_copies(attempt.program);
      // An earlier attempt, or an iteration that gave up, has read every entry already.
      if (error.kind() == ErrorKind::numerical && attempt.job.fallbacks > 0) return;
      if (dynamic_cast<const MethodFailed*>(&error) != nullptr) return;
      for (const auto& input : attempt.program.operation().inputs)
        input->check_all(attempt.program.pass("checking"));
    });
    // The checkpoint is removed, because resuming would fail in the same way.
    if (error.kind() == ErrorKind::numerical && attempt.checkpoint && ranks.is_first())
      attempt.checkpoint->abandon();
    throw;
  }
}

/// Gives the results their names, together with the front end's own files.
void publish(Attempt& attempt) {
  const Hooks& hooks = attempt.hooks;
  RunRecord& record = attempt.record;
  std::vector<PendingFile*> files;
  hooks.before_publishing(record, files);
  attempt.context.ranks->barrier();
  try {
    if (!record.dry_run)
      attempt.program.for_each_sink([&](Sink& sink) {
        files.insert(files.end(), {sink.companion_file(), sink.finished_file()});
      });
    if (attempt.context.ranks->is_first()) PendingFile::publish(files);
  } catch (const Error&) {
    hooks.cancellation.check();  // A signal to one of several ranks removes the files' temporary names.
    throw;
  }
  for (const ResultWriter& writer : attempt.program.writers()) record.results.push_back(writer.outcome());
  if (attempt.checkpoint) attempt.checkpoint->finish(record);
}

void perform(Attempt attempt, Clock::time_point start, Clock::duration earlier = {});

// NOLINTBEGIN(misc-no-recursion): The operation that gives a second opinion asks for none itself.
std::optional<Figures> ask_second_opinion(const Attempt& first) {
  auto operation = first.program.operation().second_opinion(first.program.pass("scaling"));
  if (!operation) return std::nullopt;
  const Job job{.command = first.job.command, .limits = first.job.limits};
  const Hooks quiet{.cancellation = first.hooks.cancellation};
  OpenInputs none;
  Program program(job, quiet, first.context, none, std::move(operation));
  RunRecord record;
  perform({job, quiet, first.context, program, record}, Clock::now());
  return record;
}

/// Work before the first task, such as parsing, counts as computing and not as set-up.
void compute(Attempt& attempt, Clock::time_point start, Clock::duration earlier) {
  Program& program = attempt.program;
  RunRecord& record = attempt.record;
  program.for_each_sink([&](Sink& sink) { sink.open(program.pass("writing")); });
  const auto before_parsing = Clock::now();
  program.prepare();
  record.jitter = program.operation().jitter;
  earlier += Clock::now() - before_parsing;
  if (attempt.checkpoint) attempt.checkpoint->check_inputs(record.plan, program.overwrites());
  std::optional<Figures> second;
  if (program.overwrites()) second = ask_second_opinion(attempt);  // The input will be gone afterwards.
  execute_or_find_cause(attempt, start + earlier);

  const auto after_tasks = Clock::now();
  check_copies(program);
  program.for_each_sink([&](Sink& sink) { sink.finish(program.pass("writing")); });
  if (program.operation().leaves_doubt(record)) {
    if (!program.overwrites()) second = ask_second_opinion(attempt);
    if (auto doubt = second ? program.operation().settle_doubt(record, *second) : std::nullopt)
      record.warnings.push_back(*doubt);
  }
  record.seconds.compute += seconds_since(after_tasks - earlier);
}

/// The job began at `start`, and has spent the time `earlier` on an attempt that failed.
void perform(Attempt attempt, Clock::time_point start, Clock::duration earlier) {
  const Job& job = attempt.job;
  const Operation& operation = attempt.program.operation();
  RunRecord& record = attempt.record;
  record.command = job.command;
  record.dtype = operation.workload.dtype;
  record.shape = operation.reported_shape.value_or(operation.inputs.front()->info().shape);
  record.flops = operation.workload.flops;
  record.scratch_directory = attempt.program.pass({}).scratch;
  record.dry_run = job.dry_run;
  record.jitter = operation.jitter;
  record.method = operation.method;
  record.certified = operation.is_certified && !job.dry_run;
  if (job.checkpoint && !job.dry_run)
    record.resumed |=
        attempt.checkpoint.emplace(job, operation, attempt.hooks, *attempt.context.ranks).resumes();
  plan_attempt(attempt);
  if (!job.dry_run) compute(attempt, start, earlier);
  if (!attempt.checkpoint) attempt.hooks.cancellation.check();  // With a checkpoint, it is best to finish.
  record.seconds.total = seconds_since(start);
  record.input_warnings = attempt.program.input_warnings();
  publish(attempt);
  // The samples would keep the inputs alive.
  record.plan.samples.clear();
  record.plan.sampled_matrices.reset();
}
// NOLINTEND(misc-no-recursion)

/// After a numerical failure the operation may name a fall-back, which is a second program.
RunRecord run_or_fall_back(Job job, const Hooks& hooks, RuntimeContext& context) {
  const auto start = Clock::now();
  RunRecord record;
  OpenInputs inputs;
  bool has_smaller_tiles = false;
  std::string_view advice;
  for (bool is_first = true;; is_first = false) {
    const Clock::duration earlier = is_first ? Clock::duration{} : Clock::now() - start;
    Program program(job, hooks, context, inputs);
    try {
      context.ranks->together([&] { perform({job, hooks, context, program, record}, start, earlier); });
      return record;
    } catch (const Error& error) {
      const Operation& operation = program.operation();
      if (error.kind() == ErrorKind::resources && !advice.empty())
        fail(error.kind(), "{}. {}", error.what(), advice);
      const bool has_no_plan =
          error.kind() == ErrorKind::resources && record.plan.rank_tallies.empty() && !record.resumed;
      if (error.kind() != ErrorKind::numerical && !(has_no_plan && operation.is_tentative)) throw;
      auto fallback = operation.fall_back(error, *context.ranks);
      if (fallback && fallback->tile && std::exchange(has_smaller_tiles, true)) fallback.reset();
      if (!fallback && operation.underflows.empty()) throw;
      if (!fallback)
        fail(ErrorKind::numerical, "{}. That may be why {}", operation.underflows.front(), error.what());
      if (fallback->tile) job.limits.tile = fallback->tile;
      advice = fallback->if_it_lacks_resources;
      job.fallbacks += fallback->tile ? 0 : 1;
      if (!fallback->message.empty()) (fallback->tile ? hooks.notify : hooks.warn)(fallback->message);
      const bool resumed = record.resumed && !fallback->tile;  // Smaller tiles start from nothing.
      record = {.resumed = resumed,
                .iterations = fallback->iterations,
                .fallback = fallback->iterations.has_value(),
                .passes = fallback->passes};
    }
  }
}

}  // namespace

RunRecord run(const Job& job, const Hooks& hooks, RuntimeContext& context) {
  // A rank that gave up its wait would leave the others in theirs.
  const ProcessLock lock(context.ranks->count() == 1 ? hooks.cancellation : Cancellation{});
  Hooks shared = hooks;
  shared.cancellation.peers = context.ranks;
  RunRecord record;
  context.ranks->together([&] {
    check_checkpoint_options(job);
    if (job.ranks && (!job.dry_run || context.ranks->count() > 1))
      fail(ErrorKind::usage,
           OPTION("ranks") " is for a " OPTION(
               "dry_run") " in one process. To run as {0} ranks, start with mpirun -n {0}",
           *job.ranks);
    record = run_or_fall_back(job, shared, context);
  });
  return record;
}

void refuse_run(const Error& error, const RuntimeContext& context) {
  if (context.ranks->count() > 1) {
    const ProcessLock lock({});
    context.ranks->together([&] { throw Error(error); });
  }
  throw Error(error);
}

RunRecord run(const Job& job, const Hooks& hooks, const Ranks& ranks) {
  RuntimeContext context{&ranks};
  return run(job, hooks, context);
}

}  // namespace outcore
