#pragma once

#include "graph/task.hpp"
#include "support/checksum.hpp"

namespace outcore {

/// A hash of a program's tasks and discards, in order. It shows whether saved tiles mean what a later run
/// takes them to mean.
struct Fingerprint {
  std::uint64_t value = 0;

  void add_task(const Kernel& kernel, const std::vector<Operand>& operands) {
    for (const char letter : kernel.traits().name) add(letter);
    for (const auto& operand : operands) add(operand.tile, static_cast<Index>(operand.access));
  }

  void add_discard(Tile tile) { add(tile, -1); }

 private:
  void add(Index word) { value = mix_bits(value + 1) ^ static_cast<std::uint64_t>(word); }

  void add(Tile tile, Index use) {
    const TileView view = tile.view();
    for (const Index word : {use, Index{tile.matrix->id}, static_cast<Index>(view.dtype), view.first_row,
                             view.first_col, view.rows, view.cols}) {
      add(word);
    }
  }
};

}  // namespace outcore
