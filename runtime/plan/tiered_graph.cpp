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
          .emulates = emulation.has_value()};
}

TieredGraph::TieredGraph(const Residency& residency, InstructionSink& executor)
    : Graph(residency.sizing(), residency.blocking), gpus_(residency.gpus), grid_(residency.grid) {
  // Scratch has no limit here: a dry run finds its size, and the file is made to measure.
  caches_.emplace_front(Memory{Tier::scratch}, CacheLimits{.alignment = residency.host.alignment}, 0,
                        executor);
  caches_.emplace_front(Memory{Tier::host}, residency.host, residency.lookahead, caches_.front());
  for (int gpu = 0; gpu < gpus_; ++gpu) {
    caches_.emplace_front(Memory{Tier::gpu, gpu}, residency.gpu, residency.lookahead, caches_.front());
  }
  if (residency.emulation)
    emulator_ = make_emulator(*residency.emulation, gpus_, grid_.size() > 1, caches_.front());
}

void TieredGraph::tell_caches(Instruction::Kind kind, Tile tile) {
  front().push({.kind = kind, .bindings = {{.tile = tile}}});
}

void TieredGraph::save_point(const std::shared_ptr<const SavePoint>& save_point) {
  front().push({.kind = Instruction::Kind::save_point, .save_point = save_point});
}

void TieredGraph::enqueue(Task task) {
  const Memory memory = place(task);
  Instruction instruction{.kernel = std::move(task.kernel),
                          .flops = task.flops,
                          .stage = task.stage,
                          .tf32 = task.tf32,
                          .may_be_emulated = task.may_be_emulated,
                          .message = task.message};
  instruction.bindings.reserve(task.operands.size());
  for (const Operand& operand : task.operands)
    instruction.bindings.push_back({operand.tile, operand.access, memory});
  front().push(std::move(instruction));
}

// Cores get no arithmetic beside a GPU: one tile that is hundreds of times late would stall it.
// The GPUs take their rank's rows of result tiles in turn, so each holds its share of every block.
Memory TieredGraph::place(const Task& task) const {
  if (gpus_ == 0 || task.kernel->traits().placement != Placement::arithmetic) return {Tier::host};
  const auto result = std::find_if(task.operands.begin(), task.operands.end(),
                                   [](const Operand& operand) { return writes(operand.access); });
  const Tile tile = (result == task.operands.end() ? task.operands.front() : *result).tile;
  const Index row = tile.i / (tile.matrix->has_one_tile_column() ? grid_.size() : grid_.rows);
  return {Tier::gpu,
          static_cast<int>((tile.matrix->has_one_tile_row() ? tile.j / grid_.size() : row) % gpus_)};
}

}  // namespace outcore
