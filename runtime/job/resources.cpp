#include "job/resources.hpp"

#include <algorithm>

#include "execute/gpu_choice.hpp"
#include "execute/machine.hpp"
#include "execute/mpi/binding.hpp"
#include "kernels/cuda/gpu.hpp"
#include "kernels/host/openblas.hpp"
#include "support/sizes.hpp"

namespace outcore {
namespace {

constexpr int most_cpus = 240;

Bytes within(std::optional<Bytes> asked, Bytes usual, Bytes most, std::string_view option,
             const Notify& notify) {
  if (asked.value_or(0) > most) {
    notify(fmt::format(OPTION("{}=") "{} is more than there is; using {}", option, format_bytes(*asked),
                       format_bytes(most)));
  }
  return std::min(asked.value_or(usual), most);
}

/// Where the GPU's memory is the machine's RAM, the two budgets together get what the host's alone would:
/// `usual` by default, and never more than `most`.
void divide_unified_memory(const Limits& limits, Bytes usual, Bytes most, const Notify& notify,
                           Resources& resources) {
  // The host has to hold the matrix, while the GPU only needs a block of it.
  Bytes gpu =
      limits.gpu_memory.value_or(std::clamp(usual - limits.host_memory.value_or(0), usual / 16, usual / 3));
  Bytes host = limits.host_memory.value_or(std::max(usual - gpu, usual / 16));
  gpu = std::min(gpu, most);
  host = std::min(host, most);
  if (gpu + host > most) {
    gpu = static_cast<Bytes>(static_cast<double>(gpu) / static_cast<double>(gpu + host) *
                             static_cast<double>(most));
    host = most - gpu;
    notify(fmt::format(
        "the GPU's memory is the machine's RAM, which has too little for both budgets; using " OPTION(
            "gpu_memory=") "{} and " OPTION("host_memory=") "{}",
        format_bytes(gpu), format_bytes(host)));
  }
  resources.gpu_budget = gpu;
  resources.host_budget = host;
}

/// Any of the workers on the cores may call OpenBLAS, and no other thread does.
void fit_blas(const Notify& notify, Resources& resources) {
  const std::optional<host::BlasCallerLimit>& limit = host::blas_caller_limit();
  if (!limit || resources.cpus <= limit->threads) return;
  notify(fmt::format("the run uses {} of its {} cores, because {}: {}", limit->threads, resources.cpus,
                     limit->cause, limit->cure));
  resources.cpus = limit->threads;
}

/// Under `ulimit -v`, StarPU aborts if it cannot start a thread, and OpenBLAS retries for ever if it cannot
/// map its buffer. So both are paid for before the tiles are.
void fit_address_space(Bytes left, Resources& resources) {
  constexpr Bytes thread = 72 * MiB;  // A thread takes a stack and a malloc arena.
  constexpr Bytes core =
      2 * thread + 136 * MiB;  // A core has a worker, a helper thread and OpenBLAS's buffer.
  constexpr Bytes least_tiles = 16 * MiB;
  const Bytes fixed = (Workers::most_output + Workers::most_disk + 2 + resources.gpus) * thread +
                      resources.gpus * resources.gpu_budget;
  if (left < fixed + core + least_tiles) {
    fail(ErrorKind::resources,
         "too little address space for the threads and their buffers: raise `ulimit -v` by {} KiB",
         ceil_div(fixed + core + least_tiles - left, KiB));
  }
  resources.cpus = static_cast<int>(std::clamp<Index>((left - fixed) / 2 / core, 1, resources.cpus));
  resources.host_budget = std::min(resources.host_budget, left - fixed - resources.cpus * core);
}

/// Emulation moves more bytes in less time, so whether it pays depends on the link. A run that waits for the
/// link sustains about 0.7 of a burst's rate.
void allow_for_slow_link(const Workload& workload, Resources& resources) {
  constexpr double flops_worth_timing = 1e12;
  if (workload.math != Math::emulated || workload.flops < flops_worth_timing) return;
  DeviceProfile& profile = resources.gpu_profile;
  for (const int gpu : resources.gpu_ids) {
    const double share = 0.7 * cuda::upload_rate(gpu) / profile.transfer_rate;
    if (share > 0.7) continue;  // The timing is too short to tell smaller differences from noise.
    profile.transfer_rate *= share;
    profile.round_trip_rate *= share;
  }
}

int choose_cpus(const Limits& limits, const Ranks& ranks) {
  return std::clamp(limits.cpus ? *limits.cpus : usable_cores() / ranks.neighbours().on_cores, 1, most_cpus);
}

/// The ranks share one plan, so each takes the smallest resources that any of them has.
void agree(const Ranks& ranks, const Notify& notify, Resources& resources) {
  const auto least = [&](auto own) { return std::ranges::min(ranks.join(std::vector{own})); };
  const int gpus = least(resources.gpus);
  if (ranks.any(gpus < resources.gpus))
    notify(fmt::format("a rank has only {} GPUs to use, so each uses that many", gpus));
  resources.gpu_ids.resize(resources.gpus = gpus);
  std::vector<int>& weights = resources.team.weights;
  weights.resize(gpus);
  const std::vector<int> all_weights = ranks.join(weights);
  // Tiles are dealt out alike on all ranks, so the weights hold only if all ranks have the same.
  if (!std::equal(all_weights.begin() + gpus, all_weights.end(), all_weights.begin())) weights.clear();
  for (const auto& [option, budget] :
       {std::pair{"gpu_memory", &resources.gpu_budget}, {"host_memory", &resources.host_budget}}) {
    const std::vector<Bytes> all = ranks.join(std::vector{*budget});
    const auto [poorest, richest] = std::minmax_element(all.begin(), all.end());
    *budget = *poorest;
    if (*poorest > 0 && *poorest < *richest / 2)
      notify(fmt::format("rank {} has " OPTION("{}=") "{}, so each uses that much", poorest - all.begin(),
                         option, format_bytes(*poorest)));
  }
  resources.cpus = least(resources.cpus);
  for (const DeviceProfile& profile : ranks.join(std::vector{resources.gpu_profile}))
    resources.gpu_profile = slower_of(resources.gpu_profile, profile);
}

/// Asking the kernel takes longer than a tiny job, which cannot come near any limit.
HostMemory host_memory_for(const Workload& workload) {
  constexpr double tiny = 1 << 18;
  thread_local std::optional<HostMemory> known;
  if (!known || workload.elements > tiny || known->available < GiB) known = host_memory();
  return *known;
}

}  // namespace

PassContext choose_pass_context(const Limits& limits, Cancellation cancellation, const Ranks& ranks) {
  constexpr Bytes ample = 128 * MiB;
  return {
      .scratch = choose_scratch_directory(limits),
      .threads = choose_cpus(limits, ranks),
      .memory = std::min(limits.host_memory.value_or(ample), ample) / 2,  // Held matrices may have the rest.
      .host_budget = limits.host_memory,
      .cancellation = cancellation,
      .ranks = &ranks};
}

Resources choose_resources(const Limits& limits, const Workload& workload, bool gpus_are_warm, HeldBytes held,
                           const Notify& notify, const Ranks& ranks) {
  Resources resources{.cpus = choose_cpus(limits, ranks), .tile = limits.tile, .ranks = ranks.count()};
  fit_blas(notify, resources);
  if (const auto note = describe_idle_cores(ranks); note && !limits.cpus) notify(*note);
  const GpuChoice gpus = choose_gpus(limits, workload, gpus_are_warm, notify, ranks);
  resources.gpus = static_cast<int>(gpus.ids.size());
  resources.gpu_ids = gpus.ids;
  resources.gpu_profile = gpus.profile;
  resources.team = gpus.team;
  allow_for_slow_link(workload, resources);

  // The rest is for the libraries, the page cache and other processes.
  const HostMemory host = host_memory_for(workload);
  // Held results count against the budget, so they must not shrink it as well.
  const Bytes usual = (host.available / ranks.neighbours().on_node + held.host) / 5 * 4;
  const Bytes most = host.total / 10 * 9 / ranks.neighbours().on_node;
  if (gpus.shares_host_memory) {
    divide_unified_memory(limits, usual, most, notify, resources);
  } else {
    if (resources.gpus > 0)
      resources.gpu_budget = within(limits.gpu_memory, gpus.share / 10 * 9 + held.gpu, gpus.free + held.gpu,
                                    "gpu_memory", notify);
    resources.host_budget = within(limits.host_memory, usual, most, "host_memory", notify);
  }

  if (const auto left = address_space_left()) fit_address_space(*left, resources);
  agree(ranks, notify, resources);
  return resources;
}

Resources model_resources(const Limits& limits, int ranks) {
  const int gpus = std::min<int>(limits.gpus.value_or(limits.gpu_memory ? 1 : 0), most_gpus);
  if (gpus > 0 && !limits.gpu_memory)
    fail(ErrorKind::usage, OPTION("ranks") " plans for other machines than this one, so " OPTION(
                               "gpus") " needs their budget, such as " OPTION("gpu_memory=") "72GiB");
  Resources resources{.cpus = choose_cpus(limits, Ranks::alone()),
                      .gpus = gpus,
                      .gpu_budget = gpus > 0 ? limits.gpu_memory.value_or(0) : 0,
                      .host_budget = limits.host_memory.value_or(host_memory().available / 5 * 4),
                      .tile = limits.tile,
                      .ranks = ranks};
  for (int gpu = 0; gpu < gpus; ++gpu) resources.gpu_ids.push_back(gpu);
  resources.team.peers.assign(gpus, ~0U);
  return resources;
}

std::filesystem::path choose_scratch_directory(const Limits& limits) {
  if (!limits.scratch) return default_scratch_directory();
  if (std::error_code error; !std::filesystem::is_directory(*limits.scratch, error)) {
    fail(ErrorKind::usage, OPTION("scratch") " {} is not a folder: create it, or name another",
         limits.scratch->string());
  }
  return *limits.scratch;
}

}  // namespace outcore
