#pragma once

#include <map>
#include <optional>
#include <unordered_map>

#include "graph/derivation.hpp"
#include "plan/instruction.hpp"

namespace outcore {

/// Keeps track of the tiles that wait in a GPU's Annex. A tile leaves its berth when it is restored, so it is
/// never both there and in the cache.
class Berths {
 public:
  Berths() = default;
  explicit Berths(Annex annex);

  [[nodiscard]] bool has(Tile tile) const { return taken_.contains(tile); }

  /// Returns the instruction that saves a tile from that place, unless no berth of its shape is free.
  std::optional<Instruction> save(const Binding& place);
  Instruction restore(const Binding& place);
  void free(Tile tile);

 private:
  [[nodiscard]] static Instruction move(std::shared_ptr<const Kernel> kernel, const Binding& place,
                                        std::size_t berth);

  Annex annex_;
  std::map<std::pair<Index, Index>, std::vector<std::size_t>> vacant_;  // The key is the shape.
  std::unordered_map<Tile, std::size_t, TileHash> taken_;
};

}  // namespace outcore
