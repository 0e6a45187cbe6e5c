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

/// Calls body(i, j) for the stored tiles of a square, by wrapped antidiagonals. In a Hermitian product, the
/// tiles of one antidiagonal add to different sums, and so can all run at once.
template <class Body>
void for_each_by_antidiagonals(Range side, Structure structure, Body body) {
  for (Index sum = 0; sum < side.size(); ++sum) {
    for (Index j = side.first; j < side.end; ++j) {
      const Index i = side.first + (sum + side.end - j) % side.size();
      if (i >= j || structure == Structure::general) body(i, j);
    }
  }
}

}  // namespace outcore
