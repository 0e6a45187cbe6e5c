#pragma once

#include "graph/graph.hpp"

namespace outcore {

/// Reduces a square A, scaled to entries of about 1, to an upper band B of width b, as SLATE's ge2tb does: by
/// QR and LQ steps in turn, in 8n³/3 flops. It returns [0 Bᴴ; B 0] with the two halves' rows and columns
/// interleaved. That is a Hermitian band of width 2b, stored as reduce_to_band() draws it, with eigenvalues
/// ±σ.
Tile reduce_to_doubled_band(Graph& graph, const TiledMatrix& a, Index b);

}  // namespace outcore
