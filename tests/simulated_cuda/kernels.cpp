// Those of our own kernels that the simulated operations launch, done by the host on a simulated stream.

#include <cuda_runtime_api.h>

#include <map>
#include <string>

#include "kernels/cuda/own/trsm.hpp"
#include "kernels/host/host_device.hpp"
#include "kernels/portable/formula.hpp"
#include "kernels/portable/two_bit_columns.hpp"
#include "tests/simulated_cuda/launch.hpp"
#include "tests/simulated_cuda/stream.hpp"

namespace {

using namespace outcore;
using simulated::Launch;
using simulated::Work;

constexpr std::size_t block_bytes = sizeof(portable::Block<double>);

/// The key is the address by which the host launches a kernel.
std::map<const void*, std::string>& kernel_names() {
  static std::map<const void*, std::string> names;
  return names;
}

void substitute(const portable::System<double>& system) {
  for (Index v = 0; v < system.vectors; ++v) {
    for (Index j = 0; j < system.order; ++j) {
      if (!system.is_unit) system.x(j, v) /= system.t(j, j);
      for (Index i = j + 1; i < system.order; ++i) system.x(i, v) -= system.t(i, j) * system.x(j, v);
    }
  }
}

/// Returns the work that calls a method of the host's Device.
template <class Method, class... Arguments>
Work on_host(Method method, Arguments... arguments) {
  return [=] { (host::device().*method)(arguments...); };
}

Work assignment(const Launch& launch) {
  const TileView target = launch.block(0);
  if (launch.is("Constant")) return on_host(&Device::fill, launch.get<double>(1), target);
  if (launch.is("SumEntry")) return on_host(&Device::add, launch.block(1), target);
  if (launch.is("ScaledEntry"))
    return on_host(&Device::scale, launch.view({launch.get<double*>(1, block_bytes), 2, 1, 2}), target);
  if (launch.is("DecodedEntry")) {
    std::ignore = launch.block(1);
    return on_host(&Device::decode, launch.get<TwoBitColumns>(1), target);
  }
  if (launch.is("MergeEntry")) {
    return on_host(&Device::expand, launch.block(1), launch.get<Index>(1, block_bytes),
                   launch.get<Index>(1, block_bytes + sizeof(Index)), target);
  }
  return on_host(&Device::copy, launch.block(1), target);
}

Work factorization_step(const Launch& launch) {
  if (launch.is("trsm_kernel")) {
    const auto system = launch.get<portable::System<double>>(0);
    simulated::require_usable(launch.stream, &system.x(0, 0));
    simulated::require_usable(launch.stream, &system.t(0, 0));
    return std::bind_front(substitute, system);
  }
  if (launch.is("move_rows_kernel")) {
    return on_host(&Device::move_rows, launch.get<RowMove*>(0), launch.get<Index>(1), launch.get<bool>(2),
                   launch.block(3));
  }
  if (launch.is("measure_kernel")) {
    const TileView a = launch.block(0);
    return on_host(&Device::measure_columns, a, launch.get<Index>(1),
                   launch.view({launch.get<double*>(2), a.cols, 1, a.cols}));
  }
  // The first of this kernel's launches does the work of all.
  if (launch.is("householder_kernel"))
    return launch.get<int>(2) < 0 ? on_host(&Device::householder, launch.block(0), launch.block(1)) : [] {};
  if (launch.is("factor_panels_kernel")) {
    const auto job = launch.get<PanelBatch>(0);
    for (const Batch& batch : {job.panels, job.v, job.t}) std::ignore = launch.checked(batch.first);
    return on_host(&Device::factor_panels, job);
  }
  if (launch.is("reflect_kernel"))
    return on_host(&Device::reflect, launch.get<int>(0), launch.block(1), launch.block(2),
                   launch.block(2, block_bytes));
  if (launch.is("bisect_kernel"))
    return on_host(&Device::bisect, launch.block(0), launch.get<Index>(1), DType::f64, launch.block(3));
  return nullptr;
}

/// Returns nothing for a kernel that is not simulated.
Work work_of(const Launch& launch) {
  if (Work work = emulated_work_of(launch)) return work;
  if (launch.is("evaluate_kernel")) {
    const auto job = launch.get<TileEvaluation>(0);
    std::ignore = launch.checked(job.target);
    for (const TileView tile : job.tiles) std::ignore = launch.checked(tile);
    return on_host(&Device::evaluate, job);
  }
  if (launch.is("export_kernel")) {
    std::ignore = launch.checked(launch.get<TileExport>(0).tile);
    return on_host(&Device::export_tile, launch.get<TileExport>(0));
  }
  return launch.is("assign_kernel") ? assignment(launch) : factorization_step(launch);
}

}  // namespace

// NOLINTBEGIN(*-reserved-identifier, *-identifier-naming, *-inconsistent-declaration-parameter-name)

/// The code that nvcc generates calls this for each kernel, with further arguments, when a program loads.
extern "C" void __cudaRegisterFunction(void** /*module*/, const char* address, char* name) {
  kernel_names()[address] = name;
}

cudaError_t cudaLaunchKernel(const void* kernel, dim3 /*blocks*/, dim3 /*threads*/, void** arguments,
                             std::size_t /*shared*/, cudaStream_t stream) {
  const Work work = work_of({kernel_names().at(kernel), arguments, stream});
  if (!work) return cudaErrorNotSupported;
  simulated::Stream::enqueue(stream, work);
  return cudaSuccess;
}

// No kernel seems to have been compiled for tensor cores, so their plain versions are launched.
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* /*kernel*/) {
  attributes->ptxVersion = 75;
  return cudaSuccess;
}

// NOLINTEND(*-reserved-identifier, *-identifier-naming, *-inconsistent-declaration-parameter-name)
