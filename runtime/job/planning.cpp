#include "execute/disk_store.hpp"
#include "execute/machine.hpp"
#include "job/attempt.hpp"
#include "kernels/cuda/environment.hpp"
#include "support/mapped_output.hpp"

namespace outcore {
namespace {

/// Names a variable of the environment that changes a GPU's arithmetic in that type.
std::optional<std::string> remark_on_gpu_environment(DType dtype) {
  if (!is_double_precision(dtype) && cuda::environment_forces_tf32()) {
    return "NVIDIA_TF32_OVERRIDE asks NVIDIA's libraries to round single precision to TF32. Outcore "
           "overrules it in cuBLAS, and uses TF32 only where an option asks for it";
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
  Resources resources =
      job.ranks ? model_resources(job.limits, *job.ranks)
                : choose_resources(job.limits, workload, !attempt.context.warm.devices.empty(),
                                   attempt.context.held_results.allocated(), notify, *attempt.context.ranks);
  // A Cholesky factor in its input's place needs only its diagonal tiles and a block beside that.
  if (const auto& spare = attempt.program.spare_triangle();
      spare && attempt.program.overwrites() &&
      attempt.program.operation().results.front().structure == Structure::triangular &&
      resources.gpu_ids == std::vector{spare->array.gpu} && !job.limits.tile) {
    const Bytes enough = std::max(896 * MiB, 2 * spare->order * 2048 * size_of(workload.dtype));
    resources.gpu_budget = std::min(resources.gpu_budget, enough);
  }
  resources.models_timeline = attempt.record.dry_run;
  resources.forces_emulation = cuda::is_switched_on("OUTCORE_FORCE_EMULATION");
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
void refuse_what_cannot_fit(Program& program, const Workload& workload, const RunRecord& record) {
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
  // An input's copy in scratch may be larger than the free space. prepare() then does nothing if the copy
  // exists, and otherwise fails at once with the cause.
  std::error_code unknown;
  const auto free = static_cast<double>(std::filesystem::space(record.scratch_directory, unknown).available);
  for (const auto& input : program.operation().inputs) {
    input->source()->for_each_store([&](const Source& store) {
      if (static_cast<double>(store.info().scratch) > std::max(free, quickly_planned))
        store.prepare(program.pass("parsing"));
    });
  }
}

/// Moves held results until they take at most that share of the host's budget, and 1.5 times it of the GPU's.
HeldBytes hold_at_most(double share, const Attempt& attempt) {
  const Resources& resources = attempt.record.resources;
  const auto part_of = [&](Bytes budget) { return static_cast<Bytes>(share * static_cast<double>(budget)); };
  HeldResults& results = attempt.context.held_results;
  const PassContext pass = attempt.program.pass("spilling");
  HeldBytes held;
  if (attempt.job.limits.keep_on_gpu && resources.gpus > 0) {
    const Bytes most =
        resources.gpus == 1 && resources.ranks == 1 ? part_of(resources.gpu_budget) / 2 * 3 : 0;
    held.gpu = results.fit_on_gpu(space_on_gpu(resources.gpu_ids.front()), most,
                                  part_of(resources.host_budget), attempt.record.dry_run, pass);
  }
  held.host = std::ranges::max(attempt.context.ranks->join(
      std::vector{results.fit(part_of(resources.host_budget), attempt.record.dry_run, pass)}));
  return held;
}

Plan plan_beside(HeldBytes held, const Attempt& attempt, const Workload& workload) {
  Resources left = attempt.record.resources;
  left.host_budget -= held.host;
  left.gpu_budget -= held.gpu;
  const auto submit = [&](Graph& graph) {
    RunRecord unused;
    attempt.submit(graph, unused, {});
  };
  Plan plan = make_plan(workload, left, submit, attempt.hooks.cancellation, *attempt.context.ranks);
  plan.host_overhead += held.host;
  plan.held_on_gpu = held.gpu;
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

  const HeldBytes held = hold_at_most(0.5, attempt);
  try {
    record.plan = plan_beside(held, attempt, workload);
  } catch (const Error& error) {
    if (held.host + held.gpu == 0 || error.kind() != ErrorKind::resources) throw;
    record.plan = plan_beside({}, attempt, workload);
    hold_at_most(0, attempt);
    // Without the results on the GPU, the tasks are others.
    if (held.gpu > 0) record.plan = plan_beside({}, attempt, workload);
  }
  record.set_tallies(record.plan.rank_tallies);
  check_scratch(attempt);
  record.asks_for_emulation = workload.math == Math::emulated;
  if (const double gain = record.plan.gain_by_emulation; gain >= 2) {
    attempt.hooks.notify(
        fmt::format("by the plan's model, " OPTION(
                        "math=") "emulated would make this {:.1f} times as fast, at the same accuracy",
                    gain));
  }
}

}  // namespace outcore
