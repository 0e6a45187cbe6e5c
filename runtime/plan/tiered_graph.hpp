#pragma once

#include <deque>

#include "graph/graph.hpp"
#include "graph/tiled_matrix.hpp"
#include "plan/cache_level.hpp"
#include "plan/emulation/layout.hpp"
#include "plan/placer.hpp"

namespace outcore {

inline constexpr Index most_operands = 5;

/// Says how the GPUs of a rank differ, and how they are linked. Without entries, they are equal and unlinked.
struct GpuTeam {
  std::vector<int> weights;     ///< These follow the GPUs' speeds, as in a Distribution.
  std::vector<unsigned> peers;  ///< Bit s of entry g is set if GPU g can copy straight from GPU s.
};

/// All that decides which instructions a program turns into.
struct Residency {
  Index tile = 1;
  Blocking blocking;
  int gpus = 0;
  CacheLimits gpu;
  CacheLimits host;
  Index lookahead = 0;
  int cores = 1;
  int task_threads = 1;
  Grid grid;
  Bytes copies = 0;  ///< A rank keeps this much of other ranks' tiles.
  DeviceProfile device = core_profile();
  std::shared_ptr<Decisions> decisions = std::make_shared<Decisions>();  ///< The dry run fills them in.
  std::optional<int> only_gpu;                                           ///< See GpuAccess.
  std::optional<Emulation> emulation;
  GpuTeam team;

  [[nodiscard]] Distribution distribution() const {
    return Distribution(grid, team.weights.empty() ? std::vector(gpus, 1) : team.weights);
  }
  [[nodiscard]] SizingBasis sizing() const;
};

/// Sends tasks through a cache for each GPU, then the host's and the scratch file's, to an executor.
class TieredGraph final : public Graph {
 public:
  TieredGraph(const Residency& residency, InstructionSink& executor);

  void enqueue(Task task) override;
  /// Takes a task whose place has been chosen.
  void enqueue_placed(Task task);
  void save_point(const std::shared_ptr<const SavePoint>& save_point) override;
  void discard(Tile tile) override;
  void release(Tile tile) override { tell_caches(Instruction::Kind::release, tile); }
  void vacate() override { front().push({.kind = Instruction::Kind::vacate}); }
  void lend(const Annex& annex) override { caches_.front().lend(annex); }
  void wait() override { front().drain(); }

 private:
  InstructionSink& front() { return emulator_ ? *emulator_ : caches_.front(); }
  void tell_caches(Instruction::Kind kind, Tile tile);

  int gpus_;
  Placer placer_;
  std::deque<CacheLevel> caches_;
  std::unique_ptr<InstructionSink> emulator_;  // If there is one, it stands before the caches.
};

}  // namespace outcore
