#include "tests/simulated_cuda/emulated_kernels.hpp"

#include <mutex>

#include "tests/emulated_gpu/builtins.hpp"

namespace simulated {
namespace {

std::mutex one_grid_at_a_time;

template <class Job>
std::function<void()> bound(void (*step)(outcore::cuda::own::Queue, const Job&), void* argument) {
  return [step, job = *static_cast<Job*>(argument)] {
    const std::lock_guard lock(one_grid_at_a_time);
    step({}, job);
  };
}

}  // namespace

std::function<void()> emulated_work_of(std::string_view kernel, void** arguments) {
  namespace own = outcore::cuda::own;
  const auto has = [&](const char* word) { return kernel.find(word) != std::string_view::npos; };
  if (has("copy_to_panel_kernel")) return bound(own::copy_to_panel, arguments[0]);
  if (has("to_residues_kernel")) return bound(own::to_residues, arguments[0]);
  if (has("from_residues_kernel")) return bound(own::from_residues, arguments[0]);
  return nullptr;
}

}  // namespace simulated
