#pragma once

#include "linalg/common/scaling.hpp"
#include "linalg/eigh/narrowing.hpp"
#include "linalg/eigh/reflectors.hpp"

namespace outcore {

struct Band {
  Tile tile;
  BandReflectors reflectors;  ///< These have values only if vectors are wanted.
};

/// Reduces A = Q₁ B Q₁ᴴ to a band of width b, as LAPACK's hetrd_he2hb does. A, once `prepare` has seen it,
/// must have entries of about 1, and its diagonal tiles must hold both triangles. It takes 4n³/3 flops, in
/// one pass over the trailing triangle for each panel. B(i, j) lies at (i − j, j) of one 2b × n tile:
///     d d d d d     The first row is the diagonal,
///     e e e e .     the next b rows are the subdiagonals,
///     . . . . .     and the rest is room for the chase's bulges.
Band reduce_to_band(Graph& graph, TiledMatrix a, const EighSizes& sizes, const TilePreparation& prepare);

struct WideBand {
  TiledMatrix blocks;  ///< create_block_band() describes these.
  BandReflectors reflectors;
};

/// Does the same for EighSizes::wide_band, which takes fewer passes.
WideBand reduce_to_wide_band(Graph& graph, TiledMatrix a, const EighSizes& sizes,
                             const TilePreparation& prepare);

}  // namespace outcore
