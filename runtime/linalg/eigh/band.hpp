#pragma once

#include "linalg/eigh/sizes.hpp"
#include "linalg/eigh/slab.hpp"

namespace outcore {

/// Q₁, in tiles of a group's size. Column r of v has the reflector that starts at row r, and t(g, 0) is the T
/// of v's tile column g.
struct BandReflectors {
  TiledMatrix v;
  TiledMatrix t;
  Index first_group = 0;  ///< No reflector starts above the band's edge.
};

struct Band {
  Tile tile;
  BandReflectors reflectors;  ///< These have values only if vectors are wanted.
};

/// Reduces A = Q₁ B Q₁ᴴ to a band of width b, as LAPACK's hetrd_he2hb does. A must be scaled to entries of
/// about 1, and its diagonal tiles must hold both triangles. It takes 4n³/3 flops, in one pass over the
/// trailing triangle for each panel. B(i, j) lies at (i − j, j) of one 2b × n tile:
///     d d d d d     The first row is the diagonal,
///     e e e e .     the next b rows are the subdiagonals,
///     . . . . .     and the rest is room for the chase's bulges.
Band reduce_to_band(Graph& graph, TiledMatrix a, const EighSizes& sizes);

/// Sets z ← Q₁ z, as SLATE's unmtr_he2hb does, in 2n² flops for each column.
void apply_band_reflectors(Graph& graph, const BandReflectors& q, const VectorSlab& z);

}  // namespace outcore
