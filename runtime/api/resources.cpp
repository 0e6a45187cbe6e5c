#include "api/resources.hpp"

#include <algorithm>

#include "kernels/cuda/gpu.hpp"
#include "starpu/machine.hpp"
#include "support/sizes.hpp"

namespace outcore {
namespace {

constexpr int most_cpus = 240;
constexpr int most_gpus = 8;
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

int choose_gpus(const Limits& limits, double flops) {
  const bool worthwhile = flops >= flops_worth_a_gpu || (flops > 0 && limits.gpu_memory);
  if (limits.gpus ? *limits.gpus == 0 : !worthwhile) return 0;
  const cuda::Census census = cuda::count_gpus();
  const int usable = std::min(census.gpus, most_gpus);
  if (limits.gpus.value_or(0) > usable) {
    fail(ErrorKind::resources, "--gpus {} was demanded, but {}. Leave --gpus out to use what there is",
         *limits.gpus,
         usable == 0 ? "there is no GPU: " + census.why_none : fmt::format("only {} can be used", usable));
  }
  return flops == 0 ? 0 : limits.gpus.value_or(usable);
}

}  // namespace

int choose_cpus(const Limits& limits) {
  return std::min(limits.cpus ? *limits.cpus : usable_cores(), most_cpus);
}

Resources choose_resources(const Limits& limits, double flops, const Notify& notify) {
  Resources resources{.cpus = choose_cpus(limits), .gpus = choose_gpus(limits, flops), .tile = limits.tile};
  // The rest is for the libraries, the page cache and other processes.
  const HostMemory host = host_memory();
  resources.host_budget =
      within(limits.host_memory, host.available / 5 * 4, host.total / 10 * 9, "--host-memory", notify);

  if (resources.gpus > 0) {
    Bytes free = std::numeric_limits<Bytes>::max();
    for (int gpu = 0; gpu < resources.gpus; ++gpu) free = std::min(free, cuda::describe_gpu(gpu).free);
    free = std::max<Bytes>(free - gpu_library_cost, 0);
    resources.gpu_budget = within(limits.gpu_memory, free / 10 * 9, free, "--gpu-memory", notify);
  }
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
