#include "job/checkpointing.hpp"

#include <charconv>

#include "io/formats.hpp"
#include "job/identity.hpp"

namespace outcore {

void check_checkpoint_options(const Job& job) {
  if (job.checkpoint && job.checkpoint->empty())
    fail(ErrorKind::usage, OPTION("checkpoint") " needs a folder's name");
  if (!job.checkpoint_every) return;
  if (!job.checkpoint)
    fail(ErrorKind::usage, OPTION("checkpoint_every") " needs a folder: pass " OPTION("checkpoint") " too");
  if (!(*job.checkpoint_every >= 0))
    fail(ErrorKind::usage, OPTION("checkpoint_every") " takes seconds from 0 up, not {}",
         *job.checkpoint_every);
}

void sync_results(const RunRecord& record) {
  for (const RunRecord::Result& result : record.results) {
    if (!result.file || *result.file == standard_stream) continue;
    const std::filesystem::path path = std::filesystem::absolute(file_of(*result.file));
    File::open_input(path).sync();
    sync_folder(path.parent_path());
  }
}

Checkpointing::Checkpointing(const Job& job, const Operation& operation, const Hooks& hooks,
                             const Ranks& ranks)
    : job_(job),
      operation_(operation),
      hooks_(hooks),
      schedule_(job.checkpoint_every),
      store_(job.checkpoint.value(), ranks),
      start_(store_.found().value_or(Snapshot{.job = identity_of(job, operation)})) {
  if (store_.folder().lacks_locks()) {
    hooks.notify(fmt::format(
        "the file system of {} has no locks, so take care that no run on another machine uses that folder",
        store_.folder().path().string()));
  }
  JobIdentity saved = start_.job;
  // The number of methods that had failed is "true" for one.
  const auto marker = saved.extract("fallback");
  int fallbacks = marker ? 1 : 0;
  if (marker) std::from_chars(marker.mapped().data(), std::to_address(marker.mapped().end()), fallbacks);
  if (const std::string change = first_difference(saved, identity_of(job, operation)); !change.empty())
    store_.folder().refuse("is of another command: " + change);
  if (fallbacks > job.fallbacks) throw MethodFailed("it failed before the checkpoint was saved", 0);
  if (job.fallbacks > 0) start_.job["fallback"] = job.fallbacks == 1 ? "true" : std::to_string(job.fallbacks);
}

void Checkpointing::constrain(Resources& resources, Workload& workload) const {
  if (!resumes()) return;
  const SizingBasis& saved = start_.sizing;
  if (resources.tile.value_or(saved.tile) < saved.tile)
    hooks_.notify(fmt::format("the checkpoint has tiles of {}, so the run keeps those", saved.tile));
  resources.tile = saved.tile;
  resources.resumes = true;
  workload.demand = [demand = workload.demand(saved)](const SizingBasis& /*least*/) { return demand; };
  // Panels and workspaces that were sized for cores would not do for a GPU's libraries.
  if (workload.revisits_matrix && !saved.device.is_gpu && resources.gpus > 0) {
    hooks_.notify(fmt::format("this {} began without a GPU, and goes on without one", job_.command));
    resources.gpu_ids.clear();
    resources.gpu_budget = resources.gpus = 0;
  }
}

std::vector<std::uint64_t> Checkpointing::digest_inputs(const Plan& plan, Cancellation cancellation) const {
  // The workers are idle, so the pass may take as much memory as their staging buffers.
  const Index side = std::min<Index>(plan.residency.tile, 512);
  const Bytes memory = 4 * side * side * size_of(operation_.workload.dtype) * plan.workers.cpu;
  const PassContext pass{
      .threads = plan.workers.cpu, .memory = memory, .cancellation = cancellation, .ranks = &store_.ranks()};
  std::vector<std::uint64_t> digests;
  digests.reserve(operation_.inputs.size());
  for (const auto& input : operation_.inputs) digests.push_back(input->digest(pass));
  return digests;
}

void Checkpointing::check_inputs(const Plan& plan, bool now) {
  if (!resumes() && !now) return;
  const std::vector<std::uint64_t> digests = digest_inputs(plan, hooks_.cancellation);
  if (resumes()) {
    for (std::size_t i = 0; i < digests.size(); ++i) {
      if (i >= start_.inputs.size() || digests[i] != start_.inputs[i]) {
        store_.folder().refuse(fmt::format("is of another input: the entries of {} are not those that it had",
                                           operation_.inputs[i]->info().name));
      }
    }
    store_.check_tiles(plan.workers.cpu, hooks_.cancellation);
    hooks_.notify(fmt::format("resuming from the checkpoint in {}", store_.folder().path().string()));
  }
  start_.inputs = digests;
}

std::unique_ptr<Recorder> Checkpointing::record(const Plan& plan, Executor& executor) {
  if (!resumes()) {
    start_.sizing = plan.residency.sizing();
    start_.blocking = plan.residency.blocking;
  }
  Bytes input_bytes = 0;
  for (const auto& input : operation_.inputs) input_bytes += input->info().bytes / store_.ranks().count();
  const RunMemory& memory = executor.memory();
  return std::make_unique<Recorder>(
      executor, store_, std::move(start_),
      Recorder::Options{
          .schedule = schedule_,
          .read_out = [&memory](const Binding& place,
                                const TakePiece& take) { memory.read_out(place, take); },
          .threads = std::min(plan.workers.cpu + plan.workers.output, Workers::most_disk),
          .digest_inputs = [this, &plan] { return digest_inputs(plan, {.peers = &store_.ranks()}); },
          .input_bytes = input_bytes,
          .stop = hooks_.cancellation.requested,
          .warn = hooks_.warn});
}

void Checkpointing::finish(const RunRecord& record) {
  if (job_.keeps_checkpoint || !store_.ranks().is_first()) return;
  try {
    if (resumes() || record.checkpoints.value().saves > 0) sync_results(record);
    store_.clear();
  } catch (const Error& error) {
    hooks_.warn(fmt::format("the checkpoint stays, since the results may not be on disk: {}", error.what()));
  }
}

}  // namespace outcore
