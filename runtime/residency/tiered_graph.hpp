#pragma once

#include <deque>

#include "graph/graph.hpp"
#include "residency/grid.hpp"
#include "residency/tile_cache.hpp"

namespace outcore {

inline constexpr Index most_operands = 5;

/// All that decides which commands a program turns into.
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
  Bytes copies = 0;  ///< that a rank keeps of other ranks' tiles

  [[nodiscard]] Room room() const;
};

/// Sends tasks through a cache for each GPU, then the host's and the scratch file's, to an executor.
class TieredGraph final : public Graph {
 public:
  TieredGraph(const Residency& residency, CommandSink& executor);

  void enqueue(Task task) override;
  void mark(const std::shared_ptr<const Mark>& mark) override;
  void discard(Tile tile) override { tell_caches(Command::Kind::discard, tile); }
  void release(Tile tile) override { tell_caches(Command::Kind::release, tile); }
  void wait() override { caches_.front().drain(); }

 private:
  void tell_caches(Command::Kind kind, Tile tile);
  [[nodiscard]] Memory place(const Task& task) const;

  int gpus_;
  Grid grid_;
  std::deque<TileCache> caches_;
};

}  // namespace outcore
