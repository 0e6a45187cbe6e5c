#include "residency/tally.hpp"

#include <algorithm>

namespace outcore {

void Tally::add(const Command& command) {
  const Binding& first = command.bindings.front();
  const Bytes bytes = first.tile.view().bytes();
  switch (route_of(command).lane) {
    case Lane::cpu:
    case Lane::output: ++cpu_tasks; break;
    case Lane::gpu: ++gpu_tasks; break;
    case Lane::upload: to_gpu += bytes; break;
    case Lane::download: from_gpu += bytes; break;
    case Lane::disk: (first.memory.tier == Tier::scratch ? disk_read : disk_written) += bytes; break;
  }
  for (const Binding& binding : command.bindings) {
    const Tier tier = binding.memory.tier;
    Bytes& extent =
        *std::array{&gpu_extent, &host_extent, &scratch_extent}.at(static_cast<std::size_t>(tier));
    extent = std::max(extent, binding.buffer.offset + binding.buffer.size);
  }
}

}  // namespace outcore
