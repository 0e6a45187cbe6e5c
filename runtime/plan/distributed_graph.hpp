#pragma once

#include <list>
#include <map>

#include "plan/tiered_graph.hpp"

namespace outcore {

/// Deals a program's tasks out to the ranks, and adds those that send and receive tiles.
///
/// Every rank sees the whole program and makes the same choices, so none has to ask another for a tile. Each
/// rank's tasks are a subsequence of one order, in which a send and its receive stand together. So the oldest
/// unfinished task of all can always run.
class DistributedGraph final : public Graph {
 public:
  /// Only the ranks that have an executor get their tasks: one in a real run, and all in a model of one.
  DistributedGraph(const Residency& residency, const std::map<int, InstructionSink*>& executors);

  void enqueue(Task task) override;
  void discard(Tile tile) override;
  void release(Tile tile) override;
  void save_point(const std::shared_ptr<const SavePoint>& point) override { tell(&Graph::save_point, point); }
  void vacate() override { tell(&Graph::vacate); }
  void wait() override { tell(&Graph::wait); }

 private:
  struct Rank {
    std::unique_ptr<TieredGraph> graph;
    std::list<Tile> copies;  ///< The one that was used longest ago comes first.
    Bytes copied_bytes = 0;
  };

  struct Copy {
    int rank = 0;
    std::list<Tile>::iterator entry;
  };

  struct TileLocations {
    int holder = 0;  ///< This rank wrote it last, or else is its home.
    bool is_written = false;
    std::vector<Copy> copies;
  };

  /// Calls a method of each rank's graph that this process has.
  void tell(auto method, const auto&... arguments) const {
    for (const Rank& rank : ranks_) {
      if (rank.graph) (*rank.graph.*method)(arguments...);
    }
  }

  TileLocations& locations_of(Tile tile);
  void run_on(int rank, const Task& task);
  void bring(int rank, Tile tile);
  void hand_over(int rank, Tile tile);
  void drop_copy(int rank, Tile tile, bool discards);
  void discard_on(int rank, Tile tile);

  Placer placer_;
  Bytes most_copied_;
  std::vector<Rank> ranks_;
  std::unordered_map<Tile, TileLocations, TileHash> tiles_;
  Index messages_ = 0;
};

/// Returns a TieredGraph for one rank, and a DistributedGraph for several.
std::unique_ptr<Graph> make_graph(const Residency& residency,
                                  const std::map<int, InstructionSink*>& executors);

}  // namespace outcore
