#include "api/resources.hpp"

#include <algorithm>

#include "kernels/cuda/gpu.hpp"
#include "starpu/machine.hpp"
#include "support/sizes.hpp"

namespace outcore {
namespace {

constexpr int most_cpus = 240;
constexpr std::size_t most_gpus = 8;
constexpr double flops_worth_a_cold_gpu = 4e9;
constexpr double flops_worth_a_warm_gpu = 3e8;

/// What cuBLAS and cuSOLVER take on a GPU for their handles and code, after its free memory is measured.
constexpr Bytes gpu_library_cost = 512 * MiB;

Bytes within(std::optional<Bytes> asked, Bytes usual, Bytes most, std::string_view option,
             const Notify& notify) {
  if (asked.value_or(0) > most) {
    notify(fmt::format("{} {} is more than there is; using {}", option, format_bytes(*asked),
                       format_bytes(most)));
  }
  return std::min(asked.value_or(usual), most);
}

struct Candidate {
  int id = 0;
  Bytes free = 0;
};

/// This rank's GPUs that have room for tiles, the emptiest first. `obstacle` says what is wrong with the
/// others.
std::vector<Candidate> usable_gpus(const cuda::Census& census, const Ranks::Neighbours& neighbours,
                                   std::string& obstacle) {
  std::vector<Candidate> usable;
  for (int id = neighbours.gpu_place % std::max(census.gpus, 1); id < census.gpus; id += neighbours.on_gpus) {
    try {
      const Bytes free = cuda::free_memory(id);
      if (free >= gpu_library_cost + 16 * MiB) {
        usable.push_back({id, free - gpu_library_cost});
      } else {
        obstacle = fmt::format("other processes leave only {} free on GPU {}", format_bytes(free), id);
      }
    } catch (const Error& error) {
      obstacle = fmt::format("GPU {} cannot be used: {}", id, error.what());
    }
  }
  std::stable_sort(usable.begin(), usable.end(), [](Candidate a, Candidate b) { return a.free > b.free; });
  usable.resize(std::min(usable.size(), most_gpus));
  return usable;
}

void choose_gpus(const Limits& limits, double flops, bool warm, const Notify& notify,
                 const Ranks::Neighbours& neighbours, Resources& resources) {
  const bool worthwhile =
      flops >= (warm ? flops_worth_a_warm_gpu : flops_worth_a_cold_gpu) || (flops > 0 && limits.gpu_memory);
  if (limits.gpus ? *limits.gpus == 0 : !worthwhile) return;
  std::string obstacle;
  const cuda::Census census = cuda::count_gpus();
  std::vector<Candidate> gpus = usable_gpus(census, neighbours, obstacle);
  if (limits.gpus > std::ssize(gpus)) {
    const std::string reason = census.why_none + obstacle;
    fail(ErrorKind::resources,
         "--gpus {} was demanded, but {} can be used{}. Leave --gpus out to use what there is", *limits.gpus,
         gpus.size(), reason.empty() ? "" : ": " + reason);
  }
  if (!limits.gpus && !obstacle.empty()) notify(obstacle + ", so the run does without it");
  if (gpus.empty() || flops == 0) return;

  // All get one budget, so a GPU that is mostly taken would shrink the others' blocks.
  const Bytes enough = std::min(gpus.front().free / 2, limits.gpu_memory.value_or(gpus.front().free));
  gpus.resize(limits.gpus ? *limits.gpus : std::count_if(gpus.begin(), gpus.end(), [&](Candidate gpu) {
    return gpu.free >= enough;
  }));
  resources.gpus = static_cast<int>(gpus.size());
  for (const Candidate gpu : gpus) resources.gpu_ids.push_back(gpu.id);
  // Each rank on the GPU pays for the libraries. A batch system may hide that their GPUs differ, so a budget
  // that is given counts.
  const Index sharers = ceil_div(neighbours.on_gpus, census.gpus);
  const Bytes share = std::max<Bytes>(gpus.back().free - (sharers - 1) * gpu_library_cost, 0) / sharers;
  resources.gpu_budget = within(limits.gpu_memory, share / 10 * 9, gpus.back().free, "--gpu-memory", notify);
}

/// Under `ulimit -v`, StarPU aborts if it cannot start a thread, and OpenBLAS retries for ever if it cannot
/// map its buffer. So both are paid for before the tiles are.
void fit_address_space(Bytes left, Resources& resources) {
  constexpr Bytes thread = 72 * MiB;  // a stack and a malloc arena
  constexpr Bytes core =
      2 * thread + 136 * MiB;  // a worker, a helper of a threaded kernel, and OpenBLAS's buffer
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

int choose_cpus(const Limits& limits, const Ranks& ranks) {
  return std::clamp(limits.cpus ? *limits.cpus : usable_cores() / ranks.neighbours().on_cores, 1, most_cpus);
}

/// The ranks have one plan, so each takes what the poorest has.
void agree(const Ranks& ranks, const Notify& notify, Resources& resources) {
  const auto least = [&](auto own) { return std::ranges::min(ranks.join(std::vector{own})); };
  const int gpus = least(resources.gpus);
  if (ranks.any(gpus < resources.gpus))
    notify(fmt::format("a rank has only {} GPUs to use, so each uses that many", gpus));
  resources.gpu_ids.resize(resources.gpus = gpus);
  for (const auto& [option, budget] :
       {std::pair{"--gpu-memory", &resources.gpu_budget}, {"--host-memory", &resources.host_budget}}) {
    const std::vector<Bytes> all = ranks.join(std::vector{*budget});
    const auto [poorest, richest] = std::minmax_element(all.begin(), all.end());
    *budget = *poorest;
    if (*poorest > 0 && *poorest < *richest / 2)
      notify(fmt::format("rank {} has {} {}, so each uses that much", poorest - all.begin(), option,
                         format_bytes(*poorest)));
  }
  resources.cpus = least(resources.cpus);
}

/// Asking the kernel takes longer than a tiny job, which cannot come near any limit.
HostMemory host_memory_for(const Workload& workload) {
  constexpr double tiny = 1 << 18;
  thread_local std::optional<HostMemory> known;
  if (!known || workload.elements > tiny || known->available < GiB) known = host_memory();
  return *known;
}

}  // namespace

Allowance choose_allowance(const Limits& limits, Cancellation cancellation) {
  constexpr Bytes ample = 128 * MiB;
  return {
      .scratch = choose_scratch_directory(limits),
      .threads = choose_cpus(limits, *cancellation.ranks),
      .memory = std::min(limits.host_memory.value_or(ample), ample) / 2,  // held matrices may have the rest
      .cancellation = cancellation};
}

Resources choose_resources(const Limits& limits, const Workload& workload, bool gpus_are_warm,
                           const Notify& notify, const Ranks& ranks) {
  Resources resources{.cpus = choose_cpus(limits, ranks), .tile = limits.tile, .ranks = ranks.count()};
  choose_gpus(limits, workload.flops, gpus_are_warm, notify, ranks.neighbours(), resources);
  // The rest is for the libraries, the page cache and other processes.
  const HostMemory host = host_memory_for(workload);
  const int sharers = ranks.neighbours().on_node;
  resources.host_budget = within(limits.host_memory, host.available / 5 * 4 / sharers,
                                 host.total / 10 * 9 / sharers, "--host-memory", notify);

  if (const auto left = address_space_left()) fit_address_space(*left, resources);
  agree(ranks, notify, resources);
  return resources;
}

Resources model_resources(const Limits& limits, int ranks) {
  const int gpus = std::min<int>(limits.gpus.value_or(limits.gpu_memory ? 1 : 0), most_gpus);
  if (gpus > 0 && !limits.gpu_memory)
    fail(ErrorKind::usage, "--ranks plans for other machines than this one, so --gpus needs --gpu-memory");
  Resources resources{.cpus = choose_cpus(limits, Ranks::alone()),
                      .gpus = gpus,
                      .gpu_budget = gpus > 0 ? limits.gpu_memory.value_or(0) : 0,
                      .host_budget = limits.host_memory.value_or(host_memory().available / 5 * 4),
                      .tile = limits.tile,
                      .ranks = ranks};
  for (int gpu = 0; gpu < gpus; ++gpu) resources.gpu_ids.push_back(gpu);
  return resources;
}

std::filesystem::path choose_scratch_directory(const Limits& limits) {
  if (!limits.scratch) return default_scratch_directory();
  if (std::error_code error; !std::filesystem::is_directory(*limits.scratch, error)) {
    fail(ErrorKind::usage, "--scratch {} is not a folder: create it, or name another",
         limits.scratch->string());
  }
  return *limits.scratch;
}

}  // namespace outcore
