#include "plan/tally.hpp"

#include <algorithm>
#include <cmath>

namespace outcore {

void Tally::add(const Instruction& instruction) {
  const Binding& first = instruction.bindings.front();
  const Bytes bytes = first.tile.view().bytes();
  switch (route_of(instruction).lane) {
    case Lane::cpu:
    case Lane::output: ++cpu_tasks; break;
    case Lane::gpu: ++gpu_tasks; break;
    case Lane::upload: (is_between_gpus(instruction) ? between_gpus : to_gpu) += bytes; break;
    case Lane::download: from_gpu += bytes; break;
    case Lane::network: (writes(first.access) ? received : sent) += bytes; break;
    case Lane::disk: (first.memory.tier == Tier::scratch ? disk_read : disk_written) += bytes; break;
  }
  // Whole numbers have the same sum in any order.
  if (instruction.may_be_emulated) flops += std::round(instruction.flops);
  if (instruction.is_emulated && *instruction.is_emulated) emulated_flops += std::round(instruction.flops);
  for (const Binding& binding : instruction.bindings) {
    const Tier tier = binding.memory.tier;
    Bytes& extent =
        *std::array{&gpu_extent, &host_extent, &scratch_extent}.at(static_cast<std::size_t>(tier));
    extent = std::max(extent, binding.buffer.offset + binding.buffer.size);
  }
}

Tally Tally::total_of(const std::vector<Tally>& ranks) {
  Tally total;
  for (const Tally& rank : ranks) {
    for (const auto count :
         {&Tally::to_gpu, &Tally::from_gpu, &Tally::between_gpus, &Tally::disk_read, &Tally::disk_written,
          &Tally::sent, &Tally::received, &Tally::cpu_tasks, &Tally::gpu_tasks}) {
      total.*count += rank.*count;
    }
    total.flops += rank.flops;
    total.emulated_flops += rank.emulated_flops;
    for (const auto extent : {&Tally::gpu_extent, &Tally::host_extent, &Tally::scratch_extent})
      total.*extent = std::max(total.*extent, rank.*extent);
  }
  return total;
}

}  // namespace outcore
