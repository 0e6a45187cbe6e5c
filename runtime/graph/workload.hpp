#pragma once

#include <optional>

#include "graph/blocking.hpp"
#include "graph/sizing.hpp"

namespace outcore {

/// The least that an algorithm with work space of its own needs, for one tile size.
struct MemoryDemand {
  Bytes task = 0;    ///< The operands of its largest task take this much.
  Bytes heap = 0;    ///< Its host kernels allocate this much at once.
  double tiles = 0;  ///< It makes this many tiles besides those of Workload::shapes.
  double tasks = 0;

  /// Returns the demand of one algorithm followed by the other.
  MemoryDemand operator+(const MemoryDemand& next) const {
    return {std::max(task, next.task), std::max(heap, next.heap), tiles + next.tiles,
            std::max(tasks, next.tasks)};
  }
};

/// What the plan must know of an operation to choose a tile size. The dry run then finds the exact peaks.
struct Workload {
  DType dtype = DType::f64;
  std::optional<DType> reduced_dtype;  ///< Most of its tiles have this type, if they do not have `dtype`.
  std::vector<Shape> shapes;           ///< It makes matrices of these shapes in the plan's tiles.
  LoopBox extent{1, 1, 1};             ///< Its largest loop nest spans this many entries.
  double elements = 0;                 ///< It holds this many entries at once, if nothing spills.
  double least_held = 0;               ///< No order of its tasks holds fewer entries at its peak.
  double flops = 0;
  double scanned_elements = 0;  ///< The cores read this many entries in a pass before its first task.

  std::optional<int> gpu_with_data;  ///< An input or a result lies in the memory of the GPU of this number.
  double derived_entries = 0;        ///< A GPU can make or store this many of the entries without the host.
  bool stays_on_gpu = false;         ///< That covers nearly all of them, so the link sets no limit.

  bool revisits_matrix =
      false;  ///< It passes over its matrix often, so the GPUs should keep all that they can.
  /// Where its data stays on a GPU, the vendors' routines on a few large tiles beat the overlap of many.
  bool prefers_large_tiles = false;
  bool has_half_operands = false;
  bool rereads_cheaply = false;  ///< It changes no input, and a core reads each at the speed of memory.
  std::optional<Math> math;      ///< This is strict or emulated, if the operation offers that choice.
  bool iterates = false;         ///< It repeats tasks that a dry run submits once, as often as the data asks.
  bool has_panels = false;  ///< Its large operands are panels of its own, so the tiles need not be large too.
  bool has_nests = true;    ///< It has loops over three tile indices, whose order the plan's blocks decide.
  Index DeviceProfile::*one_tile_order = &DeviceProfile::one_tile_order;
  /// The plan calls this with a basis of no bytes, to which an algorithm answers with its smallest sizes.
  std::function<MemoryDemand(const SizingBasis&)> demand = [](const SizingBasis&) { return MemoryDemand{}; };

  [[nodiscard]] DType tile_dtype() const { return reduced_dtype.value_or(dtype); }
};

}  // namespace outcore
