#include "execute/starpu/session.hpp"

#include <starpu.h>

#include <algorithm>
#include <map>
#include <string>
#include <system_error>

#include "support/fail.hpp"

namespace outcore {

void give_starpu_settings(const Workers& workers) {
  // This is never freed, since StarPU may still run on another thread while the process exits.
  static auto& settings = *new std::map<std::string, std::string, std::less<>>;
  settings = {
      {"STARPU_SILENT", "1"},
      {"STARPU_WORKERS_NOBIND", "1"},  // With bound workers, two runs would pile onto the same cores.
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

StarpuSession::StarpuSession(const Plan& plan, starpu_sched_policy& policy) {
  const Workers& workers = plan.workers;
  give_starpu_settings(workers);

  starpu_conf conf{};
  starpu_conf_init(&conf);
  conf.ncpus = workers.cpu + workers.helpers();
  conf.ncuda = plan.residency.gpus;
  conf.use_explicit_workers_cuda_gpuid = 1;
  std::copy(workers.gpu_ids.begin(), workers.gpu_ids.end(), conf.workers_cuda_gpuid);
  conf.nopencl = conf.nhip = conf.nmax_fpga = conf.nmpi_ms = conf.ntcpip_ms = 0;
  conf.sched_policy = &policy;
  conf.catch_signals = 0;
  const int status = starpu_init(&conf);
  if (status != 0)
    fail(ErrorKind::resources, "StarPU did not start: {}", std::generic_category().message(-status));
}

StarpuSession::~StarpuSession() { starpu_shutdown(); }

}  // namespace outcore
