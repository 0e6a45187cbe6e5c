#include "tests/unit/shuffled_executor.hpp"

#include <cstring>

namespace outcore::test {

void ShuffledExecutor::drain() {
  struct History {
    std::vector<std::size_t> last_writer;
    std::vector<std::size_t> readers;
  };
  std::map<BufferId, History> histories;
  std::vector<std::vector<std::size_t>> successors(waiting_.size());
  std::vector<int> blockers(waiting_.size());
  std::vector<std::size_t> ready;

  for (std::size_t index = 0; index < waiting_.size(); ++index) {
    const auto wait_for = [&](const std::vector<std::size_t>& earlier) {
      for (const std::size_t other : earlier) {
        if (other == index) continue;
        successors[other].push_back(index);
        ++blockers[index];
      }
    };
    const auto use = [&](BufferId buffer, bool exclusive) {
      History& history = histories[buffer];
      wait_for(history.last_writer);
      if (!exclusive) return history.readers.push_back(index);
      wait_for(history.readers);
      history = {{index}, {}};
    };
    for (const Binding& binding : waiting_[index].bindings) {
      use(binding.buffer.id, writes(binding.access));
      address(binding);  // grows the memory now, so that no address moves during an instruction
    }
    for (const BufferId buffer : waiting_[index].overwrites) use(buffer, true);
    if (blockers[index] == 0) ready.push_back(index);
  }

  while (!ready.empty()) {
    std::swap(ready[engine_() % ready.size()], ready.back());
    const std::size_t index = ready.back();
    ready.pop_back();
    run(waiting_[index]);
    for (const std::size_t successor : successors[index]) {
      if (--blockers[successor] == 0) ready.push_back(successor);
    }
  }
  waiting_.clear();
}

std::byte* ShuffledExecutor::address(const Binding& binding) {
  std::vector<std::byte>& memory = memories_[{binding.memory.tier, binding.memory.gpu}];
  constexpr auto part_of_a_nan = std::byte{0xff};
  memory.resize(std::max<std::size_t>(memory.size(), binding.buffer.offset + binding.buffer.size),
                part_of_a_nan);
  return memory.data() + binding.buffer.offset;
}

void ShuffledExecutor::run(const Instruction& instruction) {
  tally.add(instruction);
  if (route_of(instruction).lane == Lane::gpu) flops_by_gpu[route_of(instruction).gpu] += instruction.flops;
  std::vector<TileView> views;
  views.reserve(instruction.bindings.size());
  for (const Binding& binding : instruction.bindings) views.push_back(binding.tile.view(address(binding)));
  if (instruction.kernel)
    return instruction.kernel->run(route_of(instruction).on_gpu() ? gpu_ : host::device(), views);
  std::memcpy(views[1].data, views[0].data, views[0].bytes());
}

}  // namespace outcore::test
