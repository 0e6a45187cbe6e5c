#pragma once

#include "graph/tiled_matrix.hpp"

namespace outcore {

/// Ranks as rows and columns, over which tiles are dealt block-cyclically.
struct Grid {
  int rows = 1;
  int cols = 1;

  /// The squarest: a rank receives about 1/rows + 1/cols of a matrix.
  static Grid of(int ranks) {
    Grid grid{1, ranks};
    for (int height = 2; height * height <= ranks; ++height) {
      if (ranks % height == 0) grid = {height, ranks / height};
    }
    return grid;
  }

  [[nodiscard]] int size() const { return rows * cols; }
  [[nodiscard]] int rank_at(Index i, Index j) const { return static_cast<int>(i % rows * cols + j % cols); }
};

}  // namespace outcore
