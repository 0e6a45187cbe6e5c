#pragma once

#include <list>
#include <map>

#include "residency/tiered_graph.hpp"

namespace outcore {

/// Deals a program's tasks out to the ranks, and adds those that send and receive tiles.
///
/// Every rank sees the whole program and makes the same choices, so none has to ask another for a tile. Each
/// rank's tasks are a subsequence of one order, in which a send and its receive stand together. So the oldest
/// unfinished task of all can always run.
class DistributedGraph final : public Graph {
 public:
  /// Only the ranks that have an executor get their tasks: one in a real run, and all in a model of one.
  DistributedGraph(const Residency& residency, const std::map<int, CommandSink*>& executors);

  void enqueue(Task task) override;
  void mark(const std::shared_ptr<const Mark>& mark) override;
  void discard(Tile tile) override;
  void release(Tile tile) override;
  void wait() override;

 private:
  struct Rank {
    std::unique_ptr<TieredGraph> graph;
    std::list<Tile> copies;  ///< the one that was used longest ago first
    Bytes copied_bytes = 0;
  };

  struct Copy {
    int rank = 0;
    std::list<Tile>::iterator entry;
  };

  struct Whereabouts {
    int holder = 0;  ///< the rank that wrote it last; before that, its home
    bool is_written = false;
    std::vector<Copy> copies;
  };

  int home_of(Tile tile);
  Whereabouts& whereabouts_of(Tile tile);
  int choose_rank(const Task& task);
  void run_on(int rank, const Task& task);
  void bring(int rank, Tile tile);
  void hand_over(int rank, Tile tile);
  void drop_copy(int rank, Tile tile, bool discards);
  void discard_on(int rank, Tile tile);

  Grid grid_;
  Bytes most_copied_;
  std::vector<Rank> ranks_;
  std::unordered_map<Tile, Whereabouts, TileHash> tiles_;
  std::unordered_map<int, Index> first_turns_;  // of the matrices that have one row of tiles
  std::unordered_map<Bytes, Index> turns_;      // that such tiles have taken, by size
  Index messages_ = 0;
};

/// A TieredGraph, where there is one rank.
std::unique_ptr<Graph> make_graph(const Residency& residency, const std::map<int, CommandSink*>& executors);

}  // namespace outcore
