#include "plan/plan.hpp"

namespace outcore {
namespace {

constexpr double core_memory_rate = 2e9;  // A core reads or generates this many bytes a second.
constexpr double network_rate = 2.5e10;

/// Returns how long one of an instruction's flops takes, in units of one flop of an f32 product.
double cost_of_a_flop(const Instruction& instruction, const DeviceProfile& device) {
  const DType dtype = instruction.bindings.front().tile.matrix->dtype;
  const double slowdown = is_double_precision(dtype) ? device.double_slowdown : 1;
  // A slow kernel mostly waits for memory, which hides all but the slowest arithmetic.
  if (instruction.kernel->traits().slow) return std::max(device.slow_kernel_slowdown, slowdown);
  if (is_half(dtype)) return 1 / device.half_speedup;
  return instruction.tf32 ? 1 / device.tf32_speedup : slowdown;
}

}  // namespace

double Plan::effort_of(const Instruction& instruction) const {
  static const DeviceProfile core = core_profile();
  const auto bytes = static_cast<double>(instruction.bindings.front().tile.view().bytes());
  const auto arithmetic_on = [&](const DeviceProfile& device) {
    return instruction.flops * cost_of_a_flop(instruction, device) / device.single_flops;
  };
  switch (route_of(instruction).lane) {
    case Lane::gpu:
      return instruction.modelled_seconds.value_or(arithmetic_on(residency.device)) / residency.gpus;
    case Lane::cpu: return (arithmetic_on(core) + bytes / core_memory_rate) / workers.cpu;
    case Lane::upload:
    case Lane::download: return bytes / residency.device.transfer_rate / residency.gpus;
    case Lane::network: return bytes / network_rate;
    case Lane::output:
    case Lane::disk: break;
  }
  return bytes / core.transfer_rate;
}

}  // namespace outcore
