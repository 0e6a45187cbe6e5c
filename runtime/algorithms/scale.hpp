#pragma once

#include "graph/graph.hpp"

namespace outcore {

/// The f64 tile that kernels/scaling.hpp calls `largest`. With `reloads`, each tile is freed once it is measured.
Tile measure(Graph& graph, const TiledMatrix& a, bool reloads = false);

}  // namespace outcore
