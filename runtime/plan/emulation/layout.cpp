#include "plan/emulation/layout.hpp"

#include <cmath>

namespace outcore {
namespace {

/// At this inner dimension, joining the residues takes about a twentieth of a product's time.
constexpr Index best_depth = 16384;
static_assert(best_depth <= deepest_residue_panel);

/// Wherever one operand of a product lies among this many panels, there is room for the other.
constexpr Index fewest_panels = 4;
constexpr Index most_panels = most_residue_panels / 4;

Emulation with_panels(const ResiduePanel& largest, Index count, const ProductCost& cost, bool is_forced) {
  const Index units_per_panel = std::min<Index>(most_residue_panels / count, 16);
  const Bytes unit = round_up(ceil_div(largest.bytes(), units_per_panel), 256);
  const Shape column{unit / size_of(largest.dtype), 1};
  const Index units = count * units_per_panel;
  return {largest.dtype,
          cost,
          is_forced,
          largest.depth,
          unit,
          units_per_panel,
          units,
          std::make_shared<const MatrixLayout>(MatrixLayout{.id = -1,
                                                            .shape = {column.rows, units},
                                                            .dtype = largest.dtype,
                                                            .tile = column,
                                                            .is_outside_caches = true})};
}

class Division {
 public:
  Division(const Workload& workload, const GpuRoom& room, bool is_forced)
      : workload_(workload), room_(room), is_forced_(is_forced), cost_(room.device, workload.dtype) {}

  /// Algorithms with panels of their own keep most of the memory, and do not follow the block.
  [[nodiscard]] std::optional<EmulatedLayout> beside_own_panels() const {
    const ResiduePanel panel = panel_of(1);
    const Index count = std::clamp(room_.capacity / 7 / panel.bytes(), fewest_panels, most_panels);
    const Emulation emulation = with_panels(panel, count, cost_, is_forced_);
    const Index slots = slots_beside(emulation);
    if (slots == 0 || 2 * emulation.bytes() > room_.capacity) return std::nullopt;
    const auto side = static_cast<Index>(std::sqrt(slots / 2));
    return EmulatedLayout{
        emulation, {even_step(room_.extent.rows, side), even_step(room_.extent.cols, side), 1}, slots / 4};
  }

  /// A block keeps a panel for each of its rows, while those of its columns pass one by one.
  [[nodiscard]] std::optional<EmulatedLayout> for_nest() const {
    constexpr Index spare_panels = fewest_panels - 1;
    std::optional<EmulatedLayout> best;
    double least = INFINITY;
    for (Index merged = 1;
         merged <= std::clamp<Index>(best_depth / room_.tile, 1, std::min<Index>(room_.extent.depth, 8));
         ++merged) {
      for (Index rows = 1; rows <= std::min(room_.extent.rows, most_panels - spare_panels); ++rows) {
        const Emulation emulation = with_panels(panel_of(merged), rows + spare_panels, cost_, is_forced_);
        const Index slots = slots_beside(emulation);
        const bool all_fits = room_.data_slots < slots;
        const Index reserve = all_fits ? std::min<Index>(slots / 3, 48) : slots / 3;
        // Where nothing is evicted, a small block can start and finish sooner.
        const Index widest =
            std::min((slots - reserve - 2 * merged) / rows, all_fits ? 8 : room_.extent.cols);
        if (widest < 1 || (all_fits && rows > 8) || rows != even_step(room_.extent.rows, rows)) continue;
        const LoopBox block{rows, even_step(room_.extent.cols, widest), merged};
        if (const double seconds = seconds_per_tile(block, all_fits); seconds < least) {
          least = seconds;
          best = {emulation, block, reserve};
        }
      }
    }
    return best;
  }

 private:
  [[nodiscard]] ResiduePanel panel_of(Index merged) const {
    const LoopBox extent = workload_.extent;
    return {.dtype = workload_.dtype,
            .depth = std::clamp<Index>(std::min(merged * room_.tile, extent.depth), 1, best_depth),
            .lines = std::clamp<Index>(std::max(extent.rows, extent.cols), 1, room_.tile)};
  }

  /// Returns 0 if the largest task would fill too much of them.
  [[nodiscard]] Index slots_beside(const Emulation& emulation) const {
    const Bytes left = room_.capacity - emulation.bytes();
    return left < 3 * room_.largest_task ? 0 : left / room_.slot;
  }

  /// The link and the arithmetic overlap only in part, since operands arrive in bursts.
  [[nodiscard]] double seconds_per_tile(LoopBox block, bool all_fits) const {
    const ResiduePanel panel = panel_of(block.depth);
    const double panels = 1 / static_cast<double>(block.rows) + 1 / static_cast<double>(block.cols);
    const double arithmetic = cost_.emulated({panel.lines, panel.lines}, panel.depth) +
                              panels * cost_.conversion(panel.lines, panel.depth);
    const double link =
        all_fits ? 0 : panels * static_cast<double>(panel.entries().bytes()) / room_.device.transfer_rate;
    return std::cbrt(std::pow(arithmetic, 3) + std::pow(link, 3)) / static_cast<double>(panel.depth);
  }

  const Workload& workload_;
  const GpuRoom& room_;
  bool is_forced_;
  ProductCost cost_;
};

}  // namespace

// The tensor cores need a block of 2,048² entries for their full rate. cuBLAS gets a sixteenth of the space.
Bytes emulation_workspace(DType dtype, Index tile, Bytes gpu_budget) {
  const Index side = std::min<Index>(round_up(tile, ResiduePanel::granule), 2048);
  const Bytes wanted = side * side * std::min(plane_count(dtype), 16) * Bytes{sizeof(std::int32_t)} / 15 * 16;
  return round_up(std::max(std::min(wanted, gpu_budget / 40), least_gpu_workspace), 16 * KiB);
}

std::optional<EmulatedLayout> lay_out_emulation(const Workload& workload, const GpuRoom& room,
                                                bool is_forced) {
  const Division division(workload, room, is_forced);
  return workload.revisits_matrix ? division.beside_own_panels() : division.for_nest();
}

}  // namespace outcore
