#pragma once

#include <functional>

#include "graph/graph.hpp"

namespace outcore {

/// Takes an algorithm's result tile by tile, while the algorithm still runs.
struct Outlet {
  /// Sees each tile as soon as its value is final: the place to submit its write.
  std::function<void(Tile)> on_final = [](Tile /*tile*/) {};
  /// If false, nobody needs a tile after on_final, and it is freed at the algorithm's last use.
  bool keep = true;

  void after_last_use(Graph& graph, Tile tile) const {
    if (!keep) graph.discard(tile);
  }

  /// Hands over a tile that the algorithm never reads again.
  void deliver(Graph& graph, Tile tile) const {
    on_final(tile);
    after_last_use(graph, tile);
  }
};

}  // namespace outcore
