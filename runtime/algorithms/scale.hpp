#pragma once

#include "graph/graph.hpp"

namespace outcore {

/// The f64 tile that kernels/scaling.hpp calls `largest`. With `reloads`, unless there are few, the tiles
/// are freed once they are measured, and come from their origin again.
Tile measure(Graph& graph, const TiledMatrix& a, bool reloads = false, bool is_lenient = false);

}  // namespace outcore
