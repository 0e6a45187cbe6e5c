#pragma once

#include "algorithms/eigh/shapes.hpp"
#include "algorithms/eigh/slab.hpp"

namespace outcore {

/// Q₁, in tiles of a group's size. Column r of v has the reflector that starts at row r, and t(g, 0) is the T
/// of v's tile column g.
struct BandReflectors {
  TiledMatrix v;
  TiledMatrix t;
  Index first_group = 0;  ///< no reflector starts above the band's edge
};

struct Band {
  Tile tile;                  ///< in the form that Device::chase takes
  BandReflectors reflectors;  ///< without values unless vectors are wanted
};

/// A = Q₁ B Q₁ᴴ for a scaled A with complete diagonal tiles. 4n³/3 flops, in one pass over the trailing
/// triangle for each panel.
Band reduce_to_band(Graph& graph, TiledMatrix a, const EighShapes& shapes);

/// z ← Q₁ z. 2n² flops for each column.
void apply_band_reflectors(Graph& graph, const BandReflectors& q, const Slab& z);

}  // namespace outcore
