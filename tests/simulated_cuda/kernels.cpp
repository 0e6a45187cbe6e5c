// Those of our own kernels that the simulated operations launch, done by the host on a simulated stream.

#include <cuda_runtime_api.h>

#include <map>
#include <string>

#include "kernels/cuda/own/trsm.hpp"
#include "kernels/host/host_device.hpp"
#include "kernels/portable/formula.hpp"
#include "tests/simulated_cuda/emulated_kernels.hpp"
#include "tests/simulated_cuda/stream.hpp"

namespace {

using namespace outcore;

/// The key is the address by which the host launches a kernel.
std::map<const void*, std::string>& kernel_names() {
  static std::map<const void*, std::string> names;
  return names;
}

void substitute(const portable::System<double>& system) {
  for (Index v = 0; v < system.vectors; ++v) {
    for (Index j = 0; j < system.order; ++j) {
      system.x(j, v) /= system.t(j, j);
      for (Index i = j + 1; i < system.order; ++i) system.x(i, v) -= system.t(i, j) * system.x(j, v);
    }
  }
}

TileView view_of(void* argument) {
  const auto block = *static_cast<portable::Block<double>*>(argument);
  return {reinterpret_cast<std::byte*>(block.data), DType::f64, block.rows, block.cols, block.ld};
}

/// Returns nothing for a kernel that is not simulated.
std::function<void()> work_of(const std::string& name, void** arguments) {
  const auto has = [&](const char* word) { return name.find(word) != std::string::npos; };
  if (auto work = simulated::emulated_work_of(name, arguments)) return work;
  if (has("trsm_kernel"))
    return std::bind_front(substitute, *static_cast<portable::System<double>*>(arguments[0]));
  if (has("evaluate_kernel"))
    return [job = *static_cast<TileEvaluation*>(arguments[0])] { host::device().evaluate(job); };
  if (has("export_kernel"))
    return [job = *static_cast<TileExport*>(arguments[0])] { host::device().export_tile(job); };
  if (!has("assign_kernel") || has("MergeEntry") || has("ScaledEntry")) return nullptr;
  const TileView target = view_of(arguments[0]);
  if (has("Constant"))
    return [target, value = *static_cast<double*>(arguments[1])] { host::device().fill(value, target); };
  return [target, source = view_of(arguments[1])] { host::device().copy(source, target); };
}

}  // namespace

// NOLINTBEGIN(*-reserved-identifier, *-identifier-naming, *-inconsistent-declaration-parameter-name)

/// The code that nvcc generates calls this for each kernel, with further arguments, when a program loads.
extern "C" void __cudaRegisterFunction(void** /*module*/, const char* address, char* name) {
  kernel_names()[address] = name;
}

cudaError_t cudaLaunchKernel(const void* kernel, dim3 /*blocks*/, dim3 /*threads*/, void** arguments,
                             std::size_t /*shared*/, cudaStream_t stream) {
  const std::function<void()> work = work_of(kernel_names().at(kernel), arguments);
  if (!work) return cudaErrorNotSupported;
  simulated::Stream::enqueue(stream, work);
  return cudaSuccess;
}

// NOLINTEND(*-reserved-identifier, *-identifier-naming, *-inconsistent-declaration-parameter-name)
