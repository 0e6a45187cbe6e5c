#include <algorithm>
#include <cmath>

#include "plan/layout.hpp"
#include "support/fail.hpp"

namespace outcore {
namespace {

constexpr Index smallest_tile = 32;
constexpr Index largest_tile = Index{1} << 24;

Index longest_extent(const Workload& workload) {
  return std::max({workload.extent.rows, workload.extent.cols, workload.extent.depth, Index{1}});
}

/// The vendors' kernels are fastest on multiples of this.
Index granule(Index tile) { return tile < 1024 ? 32 : 256; }

/// Returns tile sizes that suit the vendors' kernels. They ascend from the smallest with few enough tasks to
/// one that holds the whole problem.
std::vector<Index> candidates(const Workload& workload, const Resources& resources) {
  std::vector<Index> tiles;
  for (Index tile = smallest_tile; tile <= largest_tile;) {
    if (Tiling(workload, tile, resources).loop_points() <= most_loop_points) tiles.push_back(tile);
    if (tile >= longest_extent(workload)) break;
    tile += granule(tile) * std::max<Index>(tile / 16 / granule(tile), 1);
  }
  return tiles;
}

/// Such a job's tiles come and go at the speed of the GPU's memory, so it needs fewer of them.
bool is_resident(const Workload& workload, const Resources& resources) {
  return workload.stays_on_gpu && !workload.revisits_matrix && resources.gpus == 1 && resources.ranks == 1;
}

/// Returns whether tiles this large leave enough of them in each memory, and enough tasks for the workers.
bool is_small_enough(const Workload& workload, const Resources& resources, Index tile) {
  const Tiling tiling(workload, tile, resources);
  const double elements =
      static_cast<double>(tiling.slot()) / static_cast<double>(size_of(workload.tile_dtype()));
  const double side = std::sqrt(elements);  // A square tile of this side is as large.
  const double tiles = workload.elements / elements / resources.ranks;
  const Index host_slots = resources.host_budget / tiling.slot();
  const Bytes smallest_budget =
      resources.gpus > 0 ? std::min(resources.gpu_budget, resources.host_budget) : resources.host_budget;
  if (3 * tiling.largest_task() > smallest_budget) return false;
  const DeviceProfile device = resources.device();
  if (is_resident(workload, resources)) {
    if (resources.gpu_budget / tiling.slot() < 48) return false;
    const auto best = static_cast<double>(device.best_resident_tile);
    return workload.prefers_large_tiles ? side <= 2 * best : side <= best && (tiles >= 24 || side <= 2048);
  }
  if (resources.gpus > 0) {
    Index fastest = workload.has_half_operands ? device.best_half_tile : device.best_tile;
    if (is_double_precision(workload.tile_dtype()) && (!workload.revisits_matrix || workload.has_panels))
      fastest = device.best_double_tile;
    return side <= static_cast<double>(fastest) && resources.gpu_budget / tiling.slot() >= 112 &&
           host_slots >= 64 &&
           (tiles >= (workload.revisits_matrix ? 8.0 : 64.0) * resources.gpus || side <= 1024);
  }
  // The copies that a rank keeps, and its excess over an even share, are a row or two of its tiles.
  if (resources.ranks > 1 && tiles < 320 && side > 384) return false;
  return side <= static_cast<double>(device.best_tile) &&
         host_slots >= (side <= 128 ? 24 : std::max(48, 8 * resources.cpus)) &&
         (tiles >= std::max(48, 12 * resources.cpus) || side <= 256);
}

/// Rounds up to a size that the options accept and a person can retype.
std::string as_option(Bytes bytes) {
  return bytes <= 16 * MiB ? fmt::format("{}KiB", ceil_div(bytes, KiB))
                           : fmt::format("{}MiB", ceil_div(bytes, MiB));
}

[[noreturn]] void refuse(const Workload& workload, const Resources& resources,
                         const std::vector<Index>& tiles) {
  // Bookkeeping grows as tiles shrink, so the smallest tile need not take the least host memory.
  const auto shortfall = [&](Index tile) {
    const Tiling tiling(workload, tile, resources);
    const Bytes gpu = resources.gpus == 0 ? 0 : tiling.least_gpu_budget() - resources.gpu_budget;
    const Bytes host = tiling.least_host_budget() - resources.host_budget;
    return std::max<Bytes>(gpu, 0) + std::max<Bytes>(host, 0);
  };
  const Index tile = *std::min_element(tiles.begin(), tiles.end(),
                                       [&](Index a, Index b) { return shortfall(a) < shortfall(b); });
  const Tiling tiling(workload, tile, resources);

  std::string needs;
  const auto add = [&](std::string_view tier, Bytes least, Bytes budget) {
    if (least <= budget) return;
    needs += fmt::format("{}at least " OPTION("{}_memory=") "{} (the budget is {})",
                         needs.empty() ? "" : " and ", tier, as_option(least), format_bytes(budget));
  };
  if (resources.gpus > 0) add("gpu", tiling.least_gpu_budget(), resources.gpu_budget);
  add("host", tiling.least_host_budget(), resources.host_budget);
  if (resources.resumes) {
    fail(ErrorKind::resources,
         "too little memory: resuming from the checkpoint needs {}. To start over with smaller tiles, name "
         "another folder in " OPTION("checkpoint"),
         needs);
  }
  fail(ErrorKind::resources, "too little memory: {} needs {}{}",
       resources.tile ? fmt::format("with " OPTION("tile=") "{} this run", tile) : "this run", needs,
       resources.tile ? ". Without " OPTION("tile") ", the plan picks a size that fits if there is one" : "");
}

}  // namespace

Index choose_tile(const Workload& workload, const Resources& resources) {
  if (resources.tile) {
    const Index tile = std::min({*resources.tile, longest_extent(workload), largest_tile});
    const Tiling tiling(workload, tile, resources);
    if (tiling.loop_points() > most_loop_points) {
      fail(ErrorKind::usage,
           OPTION("tile=") "{} makes a loop nest of {:.2g} steps, and the limit is {:.0g}: use a larger tile",
           tile, tiling.loop_points(), most_loop_points);
    }
    if (!fits(tiling, resources)) refuse(workload, resources, {tile});
    return tile;
  }

  const std::vector<Index> all = candidates(workload, resources);
  if (all.empty())
    fail(ErrorKind::resources, "the problem is too large: no tile size keeps it under {:.0g} tasks",
         most_loop_points);
  std::vector<Index> feasible;
  std::copy_if(all.begin(), all.end(), std::back_inserter(feasible),
               [&](Index tile) { return fits(Tiling(workload, tile, resources), resources); });
  if (feasible.empty()) refuse(workload, resources, all);

  const Index extent = longest_extent(workload);
  const auto one_tile_order =
      is_resident(workload, resources) ? &DeviceProfile::one_tile_resident : workload.one_tile_order;
  if (extent <= resources.device().*one_tile_order && feasible.back() >= extent) return feasible.back();
  const auto largest = std::find_if(feasible.rbegin(), feasible.rend(),
                                    [&](Index tile) { return is_small_enough(workload, resources, tile); });
  if (largest == feasible.rend()) return feasible.front();

  // The same number of tiles is filled evenly, since a ragged tile takes a whole slot.
  const Index even = round_up(even_step(extent, *largest), granule(*largest));
  return even < *largest && fits(Tiling(workload, even, resources), resources) ? even : *largest;
}

}  // namespace outcore
