#pragma once

#include "graph/tiled_matrix.hpp"

namespace outcore {

/// Visits square blocks by wrapped diagonals, so that `count` successive tiles add to different sums.
template <class Body>
void for_each_tile_side_by_side(const TiledMatrix& a, Index count, Body body) {
  for (Index top = 0; top < a.tile_rows(); top += count) {
    for (Index left = 0; left < a.tile_cols(); left += count) {
      for (Index step = 0; step < count * count; ++step) {
        const Index i = top + step % count;
        const Index j = left + (step + step / count) % count;
        if (i < a.tile_rows() && j < a.tile_cols() && (i >= j || a.structure() == Structure::general))
          body(a(i, j));
      }
    }
  }
}

}  // namespace outcore
