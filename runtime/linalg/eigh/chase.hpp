#pragma once

#include "linalg/eigh/sizes.hpp"
#include "linalg/eigh/slab.hpp"

namespace outcore {

struct Tridiagonal {
  Tile tile;  ///< kernels/portable/sturm.hpp describes this tile.
  /// Q₂, if vectors are wanted. Tile (k, g) has the reflectors of the sweeps of group g that act on the tile
  /// rows g + k and g + k + 1.
  TiledMatrix reflectors;
};

/// Reduces B = Q₂ T Q₂ᴴ by bulge chasing, as LAPACK's hetrd_hb2st does, in 6n²b flops. It consumes a band in
/// the form that reduce_to_band() leaves. Sweep s leaves its reflectors in column s, one below the other:
///     a c e     With b = 2, each letter marks the entries of one reflector.
///     a c e     The entry that acts on row i of the matrix is stored in row i - s, so the first
///     b d f     reflectors of all sweeps lie side by side.
///     b d f
Tridiagonal reduce_to_tridiagonal(Graph& graph, Tile band, const EighSizes& sizes);

/// Sets z ← Q₂ z, as SLATE's unmtr_hb2st does, in 2n² flops for each column, or twice that with dense blocks.
void apply_chase_reflectors(Graph& graph, const TiledMatrix& q, const EighSizes& sizes, VectorSlab& z);

}  // namespace outcore
