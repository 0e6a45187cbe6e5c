#pragma once

#include <deque>

#include "graph/graph.hpp"
#include "graph/tiled_matrix.hpp"
#include "plan/emulation/layout.hpp"
#include "plan/tile_cache.hpp"

namespace outcore {

/// Ranks as rows and columns, over which tiles are dealt block-cyclically.
struct Grid {
  int rows = 1;
  int cols = 1;

  /// The squarest: a rank receives about 1/rows + 1/cols of a matrix.
  static Grid of(int ranks) {
    Grid grid{1, ranks};
    for (int height = 2; height * height <= ranks; ++height) {
      if (ranks % height == 0) grid = {height, ranks / height};
    }
    return grid;
  }

  [[nodiscard]] int size() const { return rows * cols; }
  [[nodiscard]] int rank_at(Index i, Index j) const { return static_cast<int>(i % rows * cols + j % cols); }
};

inline constexpr Index most_operands = 5;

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

  [[nodiscard]] SizingBasis sizing() const;
};

/// Sends tasks through a cache for each GPU, then the host's and the scratch file's, to an executor.
class TieredGraph final : public Graph {
 public:
  TieredGraph(const Residency& residency, InstructionSink& executor);

  void enqueue(Task task) override;
  void save_point(const std::shared_ptr<const SavePoint>& save_point) override;
  void discard(Tile tile) override { tell_caches(Instruction::Kind::discard, tile); }
  void release(Tile tile) override { tell_caches(Instruction::Kind::release, tile); }
  void vacate() override { front().push({.kind = Instruction::Kind::vacate}); }
  void lend(const Annex& annex) override { caches_.front().lend(annex); }
  void wait() override { front().drain(); }

 private:
  InstructionSink& front() { return emulator_ ? *emulator_ : caches_.front(); }
  void tell_caches(Instruction::Kind kind, Tile tile);
  [[nodiscard]] Memory place(const Task& task) const;

  int gpus_;
  Grid grid_;
  std::deque<TileCache> caches_;
  std::unique_ptr<InstructionSink> emulator_;  // If there is one, it stands before the caches.
};

}  // namespace outcore
