#include "execute/disk_store.hpp"
#include "execute/machine.hpp"
#include "job/attempt.hpp"
#include "kernels/cuda/environment.hpp"

namespace outcore {
namespace {

/// Names a variable of the environment that changes a GPU's arithmetic in that type.
std::optional<std::string> remark_on_gpu_environment(DType dtype) {
  if (!is_double_precision(dtype) && cuda::environment_forces_tf32()) {
    return "NVIDIA_TF32_OVERRIDE asks NVIDIA's libraries to round single precision to TF32. Outcore "
           "overrules "
           "it in cuBLAS, and uses TF32 only where an option asks for it";
  }
  if (const char* const variable = cuda::emulating_variable(is_double_precision(dtype))) {
    return fmt::format(
        "{} makes cuBLAS emulate this precision, which changes the rounding and the speed, and takes GPU "
        "memory beside the budget: unset the variable to prevent that",
        variable);
  }
  return std::nullopt;
}

Resources resources_for(const Attempt& attempt, Workload& workload) {
  const Job& job = attempt.job;
  const Notify& notify = attempt.hooks.notify;
  Resources resources = job.ranks
                            ? model_resources(job.limits, *job.ranks)
                            : choose_resources(job.limits, workload, !attempt.context.warm.devices.empty(),
                                               notify, *attempt.context.ranks);
  if (workload.revisits_matrix && resources.gpus > 1) {
    if (job.limits.gpus)
      notify(job.command + " uses only one GPU" + (resources.ranks > 1 ? " of each rank" : ""));
    resources.gpu_ids.resize(resources.gpus = 1);
  }
  if (attempt.checkpoint) attempt.checkpoint->constrain(resources, workload);
  if (const auto remark = remark_on_gpu_environment(workload.tile_dtype()); remark && resources.gpus > 0)
    notify(*remark);
  return resources;
}

Bytes scratch_of_sinks(const Program& program) {
  Bytes bytes = 0;
  program.for_each_sink([&](Sink& sink) { bytes += sink.info().scratch; });
  return bytes;
}

/// Planning a huge job takes long, and a lower bound on its needs often decides the matter. Smaller jobs go
/// on to the plan, which knows the exact figure.
void refuse_what_cannot_fit(const Program& program, const Workload& workload, const RunRecord& record) {
  constexpr double quickly_planned = 16.0 * GiB;
  for (const ResultWriter& writer : program.writers()) writer.check_room();
  const Resources& resources = record.resources;
  const double spilled =
      workload.least_held * static_cast<double>(size_of(workload.tile_dtype())) / resources.ranks -
      static_cast<double>(resources.host_budget) - static_cast<double>(resources.gpu_budget) * resources.gpus;
  const double needed = std::max(spilled, 0.0) + static_cast<double>(scratch_of_sinks(program));
  if (needed > quickly_planned)
    DiskStore::check_room(record.scratch_directory, static_cast<Bytes>(std::min(needed, 0x1p62)),
                          "at least ");
}

/// Held results take `held` bytes of the host budget.
Plan plan_beside(Bytes held, const Attempt& attempt, const Workload& workload) {
  Resources left = attempt.record.resources;
  left.host_budget -= held;
  const auto submit = [&](Graph& graph) {
    RunRecord unused;
    attempt.submit(graph, unused, {});
  };
  Plan plan = make_plan(workload, left, submit, attempt.hooks.cancellation, *attempt.context.ranks);
  plan.host_overhead += held;
  return plan;
}

void check_scratch(const Attempt& attempt) {
  RunRecord& record = attempt.record;
  record.staged = scratch_of_sinks(attempt.program);
  const Bytes needed = record.plan.tally.scratch_extent + record.staged;
  for (const auto& input : attempt.program.operation().inputs) record.staged += input->info().scratch;
  if (needed > 0 && !record.dry_run) DiskStore::check_room(record.scratch_directory, needed);
  if (record.peak_scratch() > 0 && is_in_memory(record.scratch_directory)) {
    attempt.hooks.notify(fmt::format(
        "the scratch folder {} is in RAM, so spilling saves no memory: name a disk with " OPTION("scratch"),
        record.scratch_directory.string()));
  }
}

}  // namespace

void plan_attempt(Attempt& attempt) {
  RunRecord& record = attempt.record;
  Workload workload = attempt.program.workload();
  record.resources = resources_for(attempt, workload);
  if (!record.dry_run) refuse_what_cannot_fit(attempt.program, workload, record);

  const auto hold_at_most = [&](Bytes bytes) {
    return attempt.context.held_results.fit(bytes, record.dry_run, attempt.program.pass("spilling"));
  };
  const Bytes held = std::ranges::max(
      attempt.context.ranks->join(std::vector{hold_at_most(record.resources.host_budget / 2)}));
  try {
    record.plan = plan_beside(held, attempt, workload);
  } catch (const Error& error) {
    if (held == 0 || error.kind() != ErrorKind::resources) throw;
    record.plan = plan_beside(0, attempt, workload);
    hold_at_most(0);
  }
  record.set_tallies(record.plan.rank_tallies);
  check_scratch(attempt);
}

}  // namespace outcore
