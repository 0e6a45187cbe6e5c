#include "job/doctor.hpp"

#include <algorithm>

#include "execute/disk_store.hpp"
#include "execute/executor.hpp"
#include "execute/machine.hpp"
#include "execute/mpi/join.hpp"
#include "job/run.hpp"
#include "kernels/host/openblas.hpp"
#include "support/mapped_output.hpp"

namespace outcore {
namespace {

using Status = Finding::Status;
using Tell = std::function<void(const Finding&)>;

/// Turns an Error into a finding, so that the examination goes on.
template <class Check>
void attempt(const std::string& topic, const Tell& tell, Check check) {
  try {
    check();
  } catch (const Error& error) {
    tell({topic, error.what(), Status::failure});
  }
}

void examine_gpu(int id, const Tell& tell) {
  const std::string topic = fmt::format("gpu {}", id);
  const cuda::GpuInfo& gpu = cuda::describe_gpu(id);
  // The choice of the budgets says why a GPU cannot be used.
  if (!gpu.obstacle.empty() || id >= starpu_gpu_limit()) return tell({topic, gpu.name + ", not usable"});
  const DeviceProfile profile = cuda::profile_of(gpu);
  tell({topic, fmt::format("{}, {} free of {}{}", gpu.name, format_bytes(cuda::free_memory(id)),
                           format_bytes(gpu.total), gpu.shares_host_memory ? ", shared with the host" : "")});
  tell({topic, fmt::format("compute capability {}.{}; plans assume {:.3g} TFLOP/s in f32 and {:.3g} in f64",
                           gpu.capability / 10, gpu.capability % 10, profile.single_flops / 1e12,
                           profile.single_flops / profile.double_slowdown / 1e12)});
}

int examine_devices(const Limits& limits, const Tell& tell) {
  tell({"cpu", fmt::format("{} cores", choose_pass_context({.cpus = limits.cpus}).threads)});
  const cuda::GpuSurvey survey = cuda::survey_gpus();
  if (survey.gpus == 0) tell({"gpu", "none: " + survey.why_none});
  int gpus = 0;
  attempt("budgets", tell, [&] {
    for (int gpu = 0; gpu < survey.gpus; ++gpu) examine_gpu(gpu, tell);
    const Resources resources = choose_resources(limits, {.flops = std::numeric_limits<double>::max()}, false,
                                                 {}, [&](const std::string& note) {
                                                   tell({"budgets", note, Status::warning});
                                                 });
    gpus = resources.gpus;
    tell({"host budget",
          fmt::format("{} of {}", format_bytes(resources.host_budget), format_bytes(host_memory().total))});
    if (gpus > 0)
      tell({"gpu budget", fmt::format("{} on each of {}", format_bytes(resources.gpu_budget), gpus)});
  });
  return gpus;
}

void examine_scratch(const Limits& limits, const Tell& tell) {
  attempt("scratch", tell, [&] {
    const std::filesystem::path directory = choose_scratch_directory(limits);
    const DiskStore trial(directory, 4 * KiB, 4 * KiB);
    std::error_code unknown;
    const auto free = static_cast<Bytes>(std::filesystem::space(directory, unknown).available);
    tell({"scratch", fmt::format("{}, {} free", directory.string(), format_bytes(free))});
    if (is_in_memory(directory))
      tell({"scratch", "it is in RAM: name a disk with " OPTION("scratch"), Status::warning});
  });
}

void examine_libraries(const Tell& tell) {
  tell({"StarPU", describe_starpu()});
  tell({"MPI", describe_mpi()});
  const host::BlasInfo blas = host::describe_blas();
  tell({"OpenBLAS", blas.build});
  if (blas.misses_processor) {
    tell({"OpenBLAS",
          "it does not know this processor and runs its slow Prescott kernels: install a newer OpenBLAS, or "
          "set OPENBLAS_CORETYPE=Haswell",
          Status::warning});
  }
  const std::vector<cuda::Library> libraries = cuda::loaded_libraries();
  for (const cuda::Library& library : libraries)
    tell({library.name, fmt::format("{} at {}", library.version, library.path)});
  if (const auto mixture = find_mixed_install(libraries)) tell({"CUDA", *mixture, Status::warning});
}

/// Runs small jobs on ragged tiles, which between them use every kernel.
void run_kernels(Limits limits, int gpus, const Tell& tell) {
  limits.gpus = gpus;
  limits.tile = 48;
  limits.gpu_memory = limits.host_memory = std::nullopt;
  const std::array<Job, 6> jobs{{
      {.command = "inverse", .inputs = {"gen:ones-plus-identity:130"}, .options = {{"assume", Assume::spd}}},
      {.command = "inverse", .inputs = {"gen:random:70"}},
      {.command = "svd", .inputs = {"gen:random:90x20"}},
      {.command = "eigh", .inputs = {"gen:symmetric:70"}},
      {.command = "eigh", .inputs = {"gen:symmetric:70"}, .options = {{"with_vectors", true}}},
      {.command = "eigh", .inputs = {"gen:symmetric:40"}, .options = {{"with_vectors", true}}},
  }};
  for (const DType dtype : all_dtypes) {
    const std::string topic = fmt::format("{} {}", gpus > 0 ? "gpu" : "cpu", name_of(dtype));
    attempt(topic, tell, [&] {
      double worst = 0;
      for (Job job : jobs) {
        job.dtype = dtype;
        job.limits = limits;
        job.verify = true;
        worst = std::max(worst, run(job).residual.value());
      }
      tell({topic, fmt::format("factorizations, products and eigensolvers: scaled residual {:.2g}", worst),
            Status::ok});
    });
  }
  const std::string topic = gpus > 0 ? "gpu half" : "cpu half";
  limits.tile = 256;  // This reaches the tensor cores, whose code a mixed install breaks.
  attempt(topic, tell, [&] {
    double worst = 0;
    for (const Math math : {Math::fp16, Math::bf16, Math::tf32}) {
      const Job job{.command = "gemm",
                    .inputs = {"gen:random:300", "gen:random:300:1"},
                    .options = {{"math", math}},
                    .dtype = DType::f32,
                    .limits = limits,
                    .verify = true};
      worst = std::max(worst, run(job).residual.value());
    }
    tell({topic, fmt::format("products in fp16, bf16 and tf32: scaled residual {:.2g}", worst), Status::ok});
  });
}

}  // namespace

void examine_machine(const Limits& limits, const Tell& tell) {
  const int gpus = examine_devices(limits, tell);
  examine_scratch(limits, tell);
  examine_libraries(tell);
  run_kernels(limits, 0, tell);
  if (gpus > 0) run_kernels(limits, gpus, tell);
}

}  // namespace outcore
