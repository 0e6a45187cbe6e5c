#pragma once

#include "linalg/eigh/sizes.hpp"
#include "linalg/eigh/slab.hpp"

namespace outcore {

/// Takes over a copy of the tridiagonal matrix during the chase, in which so many rows are final.
using ChaseProgress = std::function<void(Tile tridiagonal, Index final_rows)>;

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
Tridiagonal reduce_to_tridiagonal(Graph& graph, Tile band, const EighSizes& sizes,
                                  const ChaseProgress& on_progress = {});

struct Bidiagonal {
  /// This is the tridiagonal form of [0 B; Bᴴ 0], of twice the order, with the rows of its two halves taken
  /// in turn. Its eigenvalues are ±σ, and its eigenvector for −σ is [u; −v] / √2.
  Tile doubled;
  TiledMatrix left;  ///< Both have the form of Tridiagonal::reflectors.
  TiledMatrix right;
};

/// Reduces a lower band to Q_left B Q_rightᴴ with a bidiagonal B, as SLATE's tb2bd does, in 8n²b flops. It
/// consumes the band, which has the form that Device::chase_to_bidiagonal takes.
Bidiagonal reduce_to_bidiagonal(Graph& graph, Tile band, const EighSizes& sizes,
                                const ChaseProgress& on_progress);

/// Sets z ← Q₂ z, as SLATE's unmtr_hb2st does, in 2n² flops for each column, or twice that with dense blocks.
void apply_chase_reflectors(Graph& graph, const TiledMatrix& q, const EighSizes& sizes, VectorSlab& z);

}  // namespace outcore
