#pragma once

#include "graph/task.hpp"
#include "support/mix_bits.hpp"

namespace outcore {

/// A hash of a program's tasks and discards, in order. It shows whether saved tiles mean what a later run
/// takes them to mean. Version 2 has the kernels' parameters. Version 1 has their display names and their
/// workspaces instead.
class Fingerprint {
 public:
  explicit Fingerprint(int version) : is_legacy_(version == 1) {}

  [[nodiscard]] std::uint64_t value() const { return value_; }

  void add_task(const Task& task) {
    for (const char letter : is_legacy_ ? task.kernel->traits().name : "") add(letter);
    if (!is_legacy_) add(static_cast<Index>(task.kernel->parameters().hash));
    for (const auto& operand : task.operands) add(operand.tile, static_cast<Index>(operand.access));
  }

  void add_discard(Tile tile) { add(tile, -1); }

 private:
  void add(Index word) { value_ = mix_bits(value_ + 1) ^ static_cast<std::uint64_t>(word); }

  void add(Tile tile, Index use) {
    if (tile.matrix->is_workspace && !is_legacy_) return;
    const TileView view = tile.view();
    for (const Index word : {use, Index{tile.matrix->id}, static_cast<Index>(view.dtype), view.first_row,
                             view.first_col, view.rows, view.cols}) {
      add(word);
    }
  }

  bool is_legacy_;
  std::uint64_t value_ = 0;
};

}  // namespace outcore
