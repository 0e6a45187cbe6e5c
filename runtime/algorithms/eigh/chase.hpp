#pragma once

#include "algorithms/eigh/shapes.hpp"
#include "algorithms/eigh/slab.hpp"

namespace outcore {

struct Tridiagonal {
  Tile tile;  ///< in the form of kernels/spectral/sturm.hpp
  /// Q₂, if vectors are wanted. Tile (k, g) has the reflectors of the sweeps of group g that act on the tile
  /// rows g + k and g + k + 1.
  TiledMatrix reflectors;
};

/// B = Q₂ T Q₂ᴴ by bulge chasing. 6n²b flops.
Tridiagonal reduce_to_tridiagonal(Graph& graph, Tile band, const EighShapes& shapes);

/// z ← Q₂ z. 2n² flops for each column, or twice that where blocks are made dense for gemm.
void apply_chase_reflectors(Graph& graph, const TiledMatrix& q, const EighShapes& shapes, Slab& z);

}  // namespace outcore
