#include "starpu/session.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "starpu/settings.hpp"
#include "support/fail.hpp"

namespace outcore {
namespace {

/// An installed StarPU resets every GPU when it calibrates its buses, which would destroy the host program's
/// CUDA state. So one of its tools does that first, in a process of its own.
void calibrate_in_child() {
  std::string tool = OUTCORE_STARPU_CALIBRATOR;  // NOLINT(readability-redundant-string-init): it may be empty
  static bool done = tool.empty();
  if (std::exchange(done, true)) return;
  posix_spawn_file_actions_t silence{};
  posix_spawn_file_actions_init(&silence);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_addopen(&silence, stream, "/dev/null", O_WRONLY, 0);
  const std::array<char*, 2> arguments{tool.data(), nullptr};
  if (pid_t child = 0; posix_spawn(&child, tool.c_str(), &silence, nullptr, arguments.data(), environ) == 0) {
    while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
    }
  }
  posix_spawn_file_actions_destroy(&silence);
}

}  // namespace

Session::Session(const Plan& plan, starpu_sched_policy& policy) {
  const Workers& workers = plan.workers;
  const StarpuSettings settings({
      "STARPU_SILENT=1",
      "STARPU_WORKERS_NOBIND=1",  // or two runs would pile onto the same cores
      fmt::format("STARPU_NWORKER_PER_CUDA={}", workers.streams + 2),
      "STARPU_CUDA_PIPELINE=2",
      "STARPU_ENABLE_CUDA_GPU_GPU_DIRECT=0",
      // At each start, these plugins would leak, knock at X displays and start OpenCL's drivers.
      "HWLOC_COMPONENTS=-pci,-gl,-opencl",
  });
  calibrate_in_child();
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

Session::~Session() {
  const StarpuSettings settings({"STARPU_SILENT=1"});
  starpu_shutdown();
}

}  // namespace outcore
