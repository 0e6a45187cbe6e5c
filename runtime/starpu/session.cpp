#include "starpu/session.hpp"

#include <algorithm>
#include <system_error>

#include "starpu/settings.hpp"
#include "support/fail.hpp"

namespace outcore {

Session::Session(const Plan& plan, starpu_sched_policy& policy) {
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

Session::~Session() { starpu_shutdown(); }

}  // namespace outcore
