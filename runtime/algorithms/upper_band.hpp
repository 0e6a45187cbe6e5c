#pragma once

#include "graph/graph.hpp"

namespace outcore {

/// Takes a scaled, square A to an upper band B of width b, by QR and LQ steps in turn, in 8n³/3 flops.
/// Returns a Hermitian band of order 2n and width 2b, in the form that Device::chase takes, whose eigenvalues
/// are ±σ.
Tile reduce_to_doubled_band(Graph& graph, const TiledMatrix& a, Index b);

}  // namespace outcore
