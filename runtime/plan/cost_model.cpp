#include "plan/plan.hpp"

namespace outcore {
namespace {

constexpr double core_memory_rate = 2e9;  // A core reads or generates this many bytes a second.
constexpr double core_scan_rate = 4.4e9;  // It is faster on blocks that never leave its cache.
constexpr double disk_rate_each_way = 1.1e9;
constexpr double network_rate = 2.5e10;

/// Returns the flops a second at which a device does an instruction.
double rate_of(const Instruction& instruction, const DeviceProfile& device) {
  const DType dtype = instruction.bindings.front().tile.matrix->dtype;
  // A slow kernel mostly waits for memory, which hides all but the slowest arithmetic.
  if (instruction.kernel->traits().slow)
    return std::min(device.single_flops / device.slow_kernel_slowdown, device.rate_in(dtype));
  if (is_half(dtype)) return device.single_flops * device.half_speedup;
  return instruction.tf32 ? device.single_flops * device.tf32_speedup : device.rate_in(dtype);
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
    return instruction.flops / rate_of(instruction, device);
  };
  switch (const Route route = route_of(instruction); route.lane) {
    case Lane::gpu:
      return instruction.cautious_seconds.value_or(arithmetic_on(residency.device)) /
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
    return instruction.likely_seconds ? *instruction.likely_seconds / speed_of(residency.team, route.gpu)
                                      : cautious / 1.15;
  if (route.lane == Lane::disk)
    return static_cast<double>(instruction.bindings.front().tile.view().bytes()) / disk_rate_each_way;
  const bool only_reads = instruction.flops == 0 && !writes(instruction.bindings.front().access);
  return route.lane == Lane::cpu && only_reads ? cautious / 3 : cautious;
}

double scan_seconds(const Workload& workload, const Resources& resources) {
  const double bytes = workload.scanned_elements * static_cast<double>(size_of(workload.dtype));
  return bytes / core_scan_rate / resources.cpus / resources.ranks;
}

}  // namespace outcore
