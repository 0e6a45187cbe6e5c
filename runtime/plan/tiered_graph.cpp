#include "plan/tiered_graph.hpp"

#include <algorithm>

#include "plan/emulation/emulator.hpp"

namespace outcore {

SizingBasis Residency::sizing() const {
  // Each operand of a task may be padded.
  const auto usable = [](const CacheLimits& cache) {
    return std::max<Bytes>(cache.capacity - cache.start - cache.reserve - most_operands * cache.alignment, 0);
  };
  return {.tile = tile,
          .device = device,
          .arithmetic = usable(gpus > 0 ? gpu : host),
          .host = usable(host),
          .cores = cores,
          .decisions = decisions,
          .threads = cores,
          .task_threads = task_threads,
          .gpu = {gpus > 0
                      ? std::min(gpu.capacity - gpu.start, host.capacity) - 2 * most_operands * host.alignment
                      : 0,
                  only_gpu},
          .emulates = emulation.has_value(),
          .distribution = distribution()};
}

TieredGraph::TieredGraph(const Residency& residency, InstructionSink& executor)
    : Graph(residency.sizing(), residency.blocking),
      gpus_(residency.gpus),
      placer_(residency.distribution()) {
  // Scratch has no limit here: a dry run finds its size, and the file is made to measure.
  caches_.emplace_front(Tier::scratch, CacheLimits{.alignment = residency.host.alignment}, 0, executor);
  caches_.emplace_front(Tier::host, residency.host, residency.lookahead, caches_.front());
  if (gpus_ > 0) {
    std::vector<unsigned> peers = residency.team.peers;
    peers.resize(gpus_);
    caches_.emplace_front(Tier::gpu, residency.gpu, residency.lookahead, caches_.front(), peers);
  }
  if (residency.emulation)
    emulator_ = make_emulator(*residency.emulation, gpus_, residency.grid.size() > 1, caches_.front());
}

void TieredGraph::tell_caches(Instruction::Kind kind, Tile tile) {
  front().push({.kind = kind, .bindings = {{.tile = tile}}});
}

void TieredGraph::save_point(const std::shared_ptr<const SavePoint>& save_point) {
  front().push({.kind = Instruction::Kind::save_point, .save_point = save_point});
}

void TieredGraph::discard(Tile tile) {
  placer_.forget(tile);
  tell_caches(Instruction::Kind::discard, tile);
}

void TieredGraph::enqueue(Task task) {
  if (task.kernel->traits().placement == Placement::arithmetic) task.place = placer_.place(task);
  enqueue_placed(std::move(task));
}

// Cores get no arithmetic beside a GPU: one tile that is hundreds of times late would stall it.
void TieredGraph::enqueue_placed(Task task) {
  const Memory memory = gpus_ > 0 && task.kernel->traits().placement == Placement::arithmetic
                            ? Memory{Tier::gpu, placer_.distribution().gpu_of(task.place)}
                            : Memory{Tier::host};
  Instruction instruction{.kernel = std::move(task.kernel),
                          .flops = task.flops,
                          .stage = task.stage,
                          .tf32 = task.tf32,
                          .may_be_emulated = task.may_be_emulated,
                          .message = task.message,
                          .likely_seconds = task.likely_seconds};
  instruction.bindings.reserve(task.operands.size());
  for (const Operand& operand : task.operands)
    instruction.bindings.push_back({operand.tile, operand.access, memory});
  front().push(std::move(instruction));
}

}  // namespace outcore
