#pragma once

#include "graph/graph.hpp"

namespace outcore {

/// Scales the Hermitian a as kernels/spectral/scaling.hpp says, and completes its diagonal tiles. Returns the
/// tile that holds the size of its largest entry before.
Tile scale_to_one(Graph& graph, const TiledMatrix& a);

}  // namespace outcore
