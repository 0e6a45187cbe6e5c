#pragma once

#include "io/stored_type.hpp"
#include "kernels/tile/tile_view.hpp"
#include "support/file.hpp"

namespace outcore {

/// A column-major array of fixed-size entries somewhere in a file.
struct BinaryArray {
  Bytes offset = 0;
  Index rows = 0;
  StoredType type;
  /// Makes it a packed triangle: from column j − 1 to column j is `rows + growth · j` entries.
  Index growth = 0;

  [[nodiscard]] Bytes position(Index row, Index col) const {
    return offset + (row + col * rows + growth * col * (col + 1) / 2) * type.size;
  }

  void read(const File& file, TileView block) const;
  /// The block must have the stored type.
  void write(const File& file, TileView block) const;
};

}  // namespace outcore
