#include "starpu/settings.hpp"

#include <starpu.h>

#include <map>
#include <string>

namespace outcore {

void give_starpu_settings(const Workers& workers) {
  // This is never freed, since StarPU may still run on another thread while the process exits.
  static auto& settings = *new std::map<std::string, std::string, std::less<>>;
  settings = {
      {"STARPU_SILENT", "1"},
      {"STARPU_WORKERS_NOBIND", "1"},  // Otherwise two runs would pile onto the same cores.
      {"STARPU_NWORKER_PER_CUDA", std::to_string(workers.streams + 2)},
      {"STARPU_CUDA_PIPELINE", "2"},
      {"STARPU_ENABLE_CUDA_GPU_GPU_DIRECT", "0"},
      {"STARPU_MPI_NOBIND", "1"},
      {"STARPU_MPI_THREAD_CPUID", "0"},
      {"STARPU_MPI_CACHE", "0"},
      {"STARPU_MPI_GPUDIRECT", "0"},
      {"STARPU_MPI_NDETACHED_SEND", "0"},
  };
  // One of the patches in third_party/starpu adds this hook.
  starpu_setting_hook = [](const char* name) -> char* {
    const auto found = settings.find(name);
    return found == settings.end() ? nullptr : found->second.data();
  };
}

}  // namespace outcore
