#pragma once

#include <functional>

#include "graph/graph.hpp"
#include "kernels/moves.hpp"

namespace outcore {

/// A block of one matrix on its way into another, whose tiles may have any other shape. Where several
/// transfers share a tile, they must come by rows and then by columns, both ascending.
struct Transfer {
  Move move;
  bool frees_source = true;   ///< each tile, once its last entry has gone
  bool starts_target = true;  ///< a tile has no value until its first entry comes
  bool on_host = false;
  std::function<void(Tile)> on_first_use = [](Tile /*source*/) {};
  std::function<void(Tile)> on_complete = [](Tile /*target*/) {};
};

void transfer(Graph& graph, const TiledMatrix& source, const TiledMatrix& target, const Transfer& how);

}  // namespace outcore
