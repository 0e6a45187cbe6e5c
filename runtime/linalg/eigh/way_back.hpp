#pragma once

#include "linalg/common/outlet.hpp"
#include "linalg/eigh/reflectors.hpp"

namespace outcore {

/// The reflectors of all stages, which take vectors of the tridiagonal or bidiagonal matrix back to A's
/// basis.
struct WayBack {
  struct Destination {
    const TiledMatrix& vectors;
    Index first_column;
    const Outlet& outlet;  ///< It gets the tiles that are then complete.
  };

  /// Takes a slab through all stages and into its destination, and frees it.
  void take(Graph& graph, const EighSizes& sizes, VectorSlab& z, const Destination& to) const;
  void discard(Graph& graph) const;

  TiledMatrix chase;
  NarrowingReflectors narrowing;
  BandReflectors band;
};

}  // namespace outcore
