#include "starpu/session.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <string>
#include <system_error>

#include "support/fail.hpp"

namespace outcore {
namespace {

using Variables = std::map<std::string, std::string>;

/// Replaces the STARPU_ variables, and returns the former ones. Those that only name a folder stay.
Variables exchange_settings(const Variables& settings) {
  Variables former;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    const std::string name = text.substr(0, text.find('='));
    if (name.starts_with("STARPU_") && name != "STARPU_HOME" && name != "STARPU_PERF_MODEL_DIR" &&
        name != text) {
      former[name] = text.substr(name.size() + 1);
    }
  }
  for (const auto& [name, value] : former) unsetenv(name.c_str());
  for (const auto& [name, value] : settings) setenv(name.c_str(), value.c_str(), 1);
  return former;
}

}  // namespace

Session::Session(const Plan& plan, starpu_sched_policy& policy) {
  const Workers& workers = plan.workers;
  const Variables users_settings = exchange_settings({
      {"STARPU_SILENT", "1"},
      {"STARPU_WORKERS_NOBIND", "1"},  // or two runs would pile onto the same cores
      {"STARPU_NWORKER_PER_CUDA", std::to_string(workers.streams + 2)},
      {"STARPU_CUDA_PIPELINE", "2"},
      {"STARPU_ENABLE_CUDA_GPU_GPU_DIRECT", "0"},
  });
  starpu_conf conf{};
  starpu_conf_init(&conf);
  conf.ncpus = workers.cpu + workers.output + workers.disk;
  conf.ncuda = plan.residency.gpus;
  conf.use_explicit_workers_cuda_gpuid = 1;
  std::copy(workers.gpu_ids.begin(), workers.gpu_ids.end(), conf.workers_cuda_gpuid);
  conf.nopencl = conf.nhip = conf.nmax_fpga = conf.nmpi_ms = conf.ntcpip_ms = 0;
  conf.sched_policy = &policy;
  conf.catch_signals = 0;
  const int status = starpu_init(&conf);
  exchange_settings(users_settings);

  if (status != 0)
    fail(ErrorKind::resources, "StarPU did not start: {}", std::generic_category().message(-status));
}

Session::~Session() {
  const Variables users_settings = exchange_settings({{"STARPU_SILENT", "1"}});
  starpu_shutdown();
  exchange_settings(users_settings);
}

std::unique_lock<std::mutex> Session::take_turn() {
  static std::mutex turn;
  return std::unique_lock(turn);
}

}  // namespace outcore
