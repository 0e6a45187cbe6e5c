#include "api/resources.hpp"

#include <algorithm>

#include "kernels/cuda/gpu.hpp"
#include "starpu/machine.hpp"
#include "support/sizes.hpp"

namespace outcore {
namespace {

constexpr int most_cpus = 240;
constexpr std::size_t most_gpus = 8;
constexpr double flops_worth_a_gpu = 4e9;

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

/// The GPUs that have room for tiles, the emptiest first. `obstacle` says what is wrong with the others.
std::vector<Candidate> usable_gpus(const cuda::Census& census, std::string& obstacle) {
  std::vector<Candidate> usable;
  for (int id = 0; id < census.gpus; ++id) {
    try {
      const Bytes free = cuda::describe_gpu(id).free;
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

void choose_gpus(const Limits& limits, double flops, const Notify& notify, Resources& resources) {
  const bool worthwhile = flops >= flops_worth_a_gpu || (flops > 0 && limits.gpu_memory);
  if (limits.gpus ? *limits.gpus == 0 : !worthwhile) return;
  std::string obstacle;
  const cuda::Census census = cuda::count_gpus();
  std::vector<Candidate> gpus = usable_gpus(census, obstacle);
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
  resources.gpu_budget =
      within(limits.gpu_memory, gpus.back().free / 10 * 9, gpus.back().free, "--gpu-memory", notify);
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

}  // namespace

int choose_cpus(const Limits& limits) {
  return std::min(limits.cpus ? *limits.cpus : usable_cores(), most_cpus);
}

Resources choose_resources(const Limits& limits, double flops, const Notify& notify) {
  Resources resources{.cpus = choose_cpus(limits), .tile = limits.tile};
  choose_gpus(limits, flops, notify, resources);
  // The rest is for the libraries, the page cache and other processes.
  const HostMemory host = host_memory();
  resources.host_budget =
      within(limits.host_memory, host.available / 5 * 4, host.total / 10 * 9, "--host-memory", notify);

  if (const auto left = address_space_left()) fit_address_space(*left, resources);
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
