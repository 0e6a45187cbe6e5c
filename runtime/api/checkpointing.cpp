#include "api/checkpointing.hpp"

#include "algorithms/refine/refine.hpp"
#include "api/description.hpp"
#include "io/formats.hpp"

namespace outcore {

void check_checkpoint_options(const Job& job) {
  if (job.checkpoint && job.checkpoint->empty()) fail(ErrorKind::usage, "--checkpoint needs a folder's name");
  if (!job.checkpoint_every) return;
  if (!job.checkpoint) fail(ErrorKind::usage, "--checkpoint-every needs a folder: pass --checkpoint too");
  if (!(*job.checkpoint_every >= 0))
    fail(ErrorKind::usage, "--checkpoint-every takes seconds from 0 up, not {}", *job.checkpoint_every);
}

void sync_results(const Record& record) {
  for (const Record::Result& result : record.results) {
    if (!result.file) continue;
    const std::filesystem::path path = std::filesystem::absolute(file_of(*result.file));
    File::open_input(path).sync();
    sync_folder(path.parent_path());
  }
}

Checkpointing::Checkpointing(const Job& job, Operation& operation, const Hooks& hooks)
    : job_(job),
      operation_(operation),
      hooks_(hooks),
      schedule_(job.checkpoint_every),
      store_(job.checkpoint.value(), *hooks.cancellation.ranks),
      start_(store_.found().value_or(Snapshot{.job = describe(job, operation)})) {
  if (store_.folder().lacks_locks()) {
    hooks.notify(fmt::format(
        "the file system of {} has no locks, so take care that no run on another machine uses that folder",
        store_.folder().path().string()));
  }
  if (job.refine && start_.job.contains("refine") && start_.job.at("refine") == refinement_given_up)
    throw Unrefined("it failed before the checkpoint was saved", 0);
  if (const std::string change = first_difference(start_.job, describe(job, operation)); !change.empty())
    store_.folder().refuse("is of another command: " + change);
}

void Checkpointing::constrain(Resources& resources) const {
  if (!resumes()) return;
  const Room& room = start_.order.room;
  Workload& workload = operation_.workload;
  if (resources.tile.value_or(room.tile) < room.tile)
    hooks_.notify(fmt::format("the checkpoint has tiles of {}, so the run keeps those", room.tile));
  resources.tile = room.tile;
  resources.resumes = true;
  if (workload.demand)
    workload.demand = [demand = workload.demand(room)](const Room& /*least*/) { return demand; };
  // Panels and work space that were sized for cores would not do for a GPU's libraries.
  if (workload.sweeps && !room.on_gpu && resources.gpus > 0) {
    hooks_.notify(fmt::format("this {} began without a GPU, and goes on without one", job_.command));
    resources.gpu_ids.clear();
    resources.gpu_budget = resources.gpus = 0;
  }
}

std::vector<std::uint64_t> Checkpointing::digest_inputs(const Plan& plan, Cancellation cancellation) const {
  // The workers are idle, so their staging buffers are free.
  const Index side = std::min<Index>(plan.residency.tile, 512);
  const Bytes buffer = std::min(side * side * size_of(operation_.workload.dtype), staging_limit);
  std::vector<std::uint64_t> digests;
  digests.reserve(operation_.inputs.size());
  for (const auto& input : operation_.inputs)
    digests.push_back(input->digest(plan.workers.cpu, buffer, cancellation));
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
  if (!resumes()) start_.order = {plan.residency.room(), plan.residency.blocking};
  Bytes input_bytes = 0;
  for (const auto& input : operation_.inputs) input_bytes += input->info().bytes / store_.ranks().count();
  const Tiers& tiers = executor.tiers();
  return std::make_unique<Recorder>(
      executor, store_, std::move(start_),
      Recorder::Options{
          .schedule = schedule_,
          .read_out = [&tiers](const Binding& place, const TakePiece& take) { tiers.read_out(place, take); },
          .threads = std::min(plan.workers.cpu + plan.workers.output, Workers::most_disk),
          .digest_inputs = [this, &plan] { return digest_inputs(plan, {.ranks = &store_.ranks()}); },
          .input_bytes = input_bytes,
          .stop = hooks_.cancellation.requested,
          .warn = hooks_.warn});
}

void Checkpointing::finish(const Record& record) {
  if (job_.keeps_checkpoint || !store_.ranks().is_first()) return;
  try {
    if (resumes() || record.checkpoints.value().saves > 0) sync_results(record);
    store_.clear();
  } catch (const Error& error) {
    hooks_.warn(fmt::format("the checkpoint stays, since the results may not be on disk: {}", error.what()));
  }
}

}  // namespace outcore
