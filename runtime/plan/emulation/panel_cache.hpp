#pragma once

#include "plan/emulation/layout.hpp"
#include "plan/emulation/tasks.hpp"

namespace outcore {

/// Keeps one GPU's residue panels until their tiles change, or until their space is needed. A new panel
/// replaces those that were used longest ago.
class PanelCache {
 public:
  PanelCache(const Emulation& emulation, int gpu, InstructionSink& next);

  struct Panel {
    ResiduePanel form;
    Binding binding;
  };

  /// Returns the panel that has these sources one below the other, and submits its conversion if it is new.
  Panel provide(const std::vector<PanelSource>& sources, std::string_view stage);
  /// Forgets the panels that were made from any part of the block.
  void invalidate(const TileBlock& changed);

 private:
  struct Entry {
    std::vector<PanelSource> sources;
    Panel panel;
    Range units;
  };
  struct Unit {
    BufferId owner = 0;
    Index last_use = 0;
  };

  Entry& create(const std::vector<PanelSource>& sources, std::string_view stage);
  [[nodiscard]] Range stalest(Index count) const;

  const Emulation& emulation_;
  Memory memory_;
  InstructionSink& next_;
  std::vector<Entry> entries_;
  std::vector<Unit> units_;
  Index clock_ = 0;
  BufferId last_id_;
};

}  // namespace outcore
