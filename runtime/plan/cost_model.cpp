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

/// The plan's profile is that of the slowest GPU.
double speed_of(const GpuTeam& team, int gpu) {
  return team.weights.empty() ? 1 : static_cast<double>(team.weights[gpu]) / std::ranges::min(team.weights);
}

double cautious_seconds_of(const Instruction& instruction, const Plan& plan) {
  static const DeviceProfile core = core_profile();
  const Residency& residency = plan.residency;
  const auto bytes = static_cast<double>(instruction.bindings.front().tile.view().bytes());
  const auto arithmetic_on = [&](const DeviceProfile& device) {
    return instruction.flops * cost_of_a_flop(instruction, device) / device.single_flops;
  };
  switch (const Route route = route_of(instruction); route.lane) {
    case Lane::gpu:
      return instruction.modelled_seconds.value_or(arithmetic_on(residency.device)) /
             speed_of(residency.team, route.gpu);
    case Lane::cpu: return (arithmetic_on(core) + bytes / core_memory_rate) / plan.workers.cpu;
    case Lane::upload:
    case Lane::download: return bytes / residency.device.transfer_rate;
    case Lane::network: return bytes / network_rate;
    case Lane::output:
    case Lane::disk: break;
  }
  return bytes / core.transfer_rate;
}

}  // namespace

double Plan::effort_of(const Instruction& instruction) const {
  return cautious_seconds_of(instruction, *this) / (route_of(instruction).on_gpu() ? residency.gpus : 1);
}

// A GPU's products run a little faster than its profile promises, and a core reads a tile three times as fast
// as it makes one.
double Plan::likely_seconds(const Instruction& instruction) const {
  const Route route = route_of(instruction);
  const double cautious = cautious_seconds_of(instruction, *this);
  if (route.lane == Lane::gpu)
    return instruction.gpu_seconds ? *instruction.gpu_seconds / speed_of(residency.team, route.gpu)
                                   : cautious / 1.15;
  const bool only_reads = instruction.flops == 0 && !writes(instruction.bindings.front().access);
  return route.lane == Lane::cpu && only_reads ? cautious / 3 : cautious;
}

}  // namespace outcore
