#pragma once

#include <optional>

#include "graph/tiled_matrix.hpp"
#include "graph/workload.hpp"
#include "plan/emulation/cost.hpp"

namespace outcore {

/// Says how a plan emulates products. The residue panels lie at the start of each GPU's memory, outside its
/// cache, so they never cross the link. That space is dealt out in units.
struct Emulation {
  DType dtype = DType::f64;
  ProductCost cost;
  bool is_forced = false;  ///< Every product is emulated, whether or not that pays.
  Index depth = 0;         ///< Products on one tile are merged, or cut, to at most this inner dimension.
  Bytes unit = 0;
  Index units_per_panel = 0;  ///< The largest panel takes this many.
  Index units = 0;
  /// Instructions name a panel by the tile of this matrix that stands for its first unit.
  std::shared_ptr<const MatrixLayout> matrix;

  [[nodiscard]] Bytes bytes() const { return units * unit; }
};

/// What one GPU has for a workload's tiles and residue panels together.
struct GpuRoom {
  DeviceProfile device;
  Index tile = 1;
  LoopBox extent;  ///< This is the GPU's share of the loop nest, in tiles.
  Bytes capacity = 0;
  Bytes slot = 0;
  Bytes largest_task = 0;
  Index data_slots = 0;  ///< With this many slots, the GPU would never have to evict a tile.
};

struct EmulatedLayout {
  Emulation emulation;
  LoopBox block;
  Index reserve = 0;  ///< This many slots are kept for prefetching.
};

/// Returns the workspace in which a stream keeps the INT32 sums of a block of a product.
Bytes emulation_workspace(DType dtype, Index tile, Bytes gpu_budget);

/// Divides the room between panels and tiles, for the least modelled time. Returns nothing if the room is too
/// small.
std::optional<EmulatedLayout> lay_out_emulation(const Workload& workload, const GpuRoom& room,
                                                bool is_forced);

}  // namespace outcore
