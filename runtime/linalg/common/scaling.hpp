#pragma once

#include "graph/graph.hpp"
#include "kernels/kernel.hpp"

// Householder reflectors are made from A / 2ᵉ, whose largest entry lies in [1, 2). The division is exact, no
// square overflows, and whatever underflows is negligible.

namespace outcore {

/// largest ← the largest real or imaginary part that a tile stores.
struct MeasureTile {
  Structure structure = Structure::general;
  int threads = 1;
  bool is_lenient = false;  ///< Any moderate size gives 1, which spares a vendor's solver the scaling.

  static constexpr KernelTraits traits{.name = "measure", .placement = Placement::host};
  [[nodiscard]] Parameters parameters() const { return {structure, is_lenient}; }
  static auto access() { return std::array{Access::read, Access::write}; }
  void operator()(Device& device, TileView a, TileView largest) const;
};

/// a ← a / 2ᵉ, or with `undo` 2ᵉ a. With `negates`, the sign changes too.
struct ScaleTile {
  Structure structure = Structure::general;
  int threads = 1;
  bool undo = false;
  bool negates = false;

  static constexpr KernelTraits traits{.name = "scale", .placement = Placement::host};
  // Stored checkpoints have hashed only the first two fields.
  [[nodiscard]] Parameters parameters() const {
    return negates ? Parameters{structure, undo, negates} : Parameters{structure, undo};
  }
  static auto access() { return std::array{Access::read, Access::update}; }
  void operator()(Device& device, TileView largest, TileView a) const;
};

/// values(i) ← 2ᵉ scaled(i + first, column), for the i at which the real tile `scaled` has that entry.
/// `values` is one f64 tile, which the first tile of `scaled` starts.
struct UnscaleValues {
  Index first = 0;
  Index column = 0;
  bool is_first = true;

  static constexpr KernelTraits traits{.name = "unscale", .placement = Placement::host};
  [[nodiscard]] Parameters parameters() const { return {first, column}; }
  [[nodiscard]] auto access() const {
    return std::array{Access::read, Access::read, is_first ? Access::write : Access::update};
  }
  void operator()(Device& device, TileView largest, TileView scaled, TileView values) const;
};

/// The f64 tile that linalg/common/scaling.hpp calls `largest`. With `reloads`, unless there are few,
/// the tiles are freed once they are measured, and come from their origin again.
Tile measure(Graph& graph, const TiledMatrix& a, bool reloads = false, bool is_lenient = false);

/// An algorithm calls this on each tile of its matrix before it first reads that tile.
using TilePreparation = std::function<void(Tile)>;

/// Returns a preparation that does ScaleTile's work on whole tiles, where the arithmetic runs. So the scaling
/// takes no pass of its own, and tiles can go up to a GPU while others are still being measured.
TilePreparation scale_on_first_use(Graph& graph, Tile largest, bool negates = false);

}  // namespace outcore
