#include "linalg/eigh/sizes.hpp"

#include <bit>
#include <cmath>

#include "linalg/eigh/band_tasks.hpp"
#include "linalg/eigh/tridiagonal_tasks.hpp"

namespace outcore {
namespace {

Index power_of_two_within(Index value) {
  return static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(std::max<Index>(value, 1))));
}

/// Returns the bytes that the reduction to a band moves to and from a memory of `capacity` bytes. With each
/// panel, it moves the part of the trailing triangle that does not fit.
double streamed_bytes(const EighSizes& sizes, Index band, Bytes capacity) {
  const auto n = static_cast<double>(sizes.order);
  const auto size = static_cast<double>(size_of(sizes.dtype));
  const double fits = std::min(n, std::sqrt(2 * static_cast<double>(capacity) / size));
  return size * ((n * n * n - fits * fits * fits) / 6 - fits * fits * (n - fits) / 2) /
         static_cast<double>(band);
}

/// A sweep starts two steps behind the one before it, and the steps share the processors.
double chase_seconds(const EighSizes& sizes, Index band) {
  const DeviceProfile& device = sizes.sizing.device;
  const auto n = static_cast<double>(sizes.order);
  const auto b = static_cast<double>(band);
  // A step waits for memory on a GPU, and for arithmetic on a core.
  const double weight =
      device.is_gpu ? static_cast<double>(size_of(sizes.dtype)) / 8 : flop_weight(sizes.dtype);
  const double step = device.chase_step_seconds * std::pow(b / 128, device.chase_exponent) * weight;
  return step * (2 * n + n * n / (2 * b) / (device.is_gpu ? device.multiprocessors : sizes.sizing.cores));
}

bool reflects_in_blocks(const EighSizes& sizes, Index band) {
  return sizes.sizing.device.is_gpu && gpu_reflects_in_blocks(sizes.dtype, band);
}

/// Models the seconds that depend on the band's width. A wider band streams less, and takes longer to chase.
double seconds_with(const EighSizes& sizes, Index band) {
  const SizingBasis& sizing = sizes.sizing;
  const DeviceProfile& device = sizing.device;
  const double spilled = streamed_bytes(sizes, band, std::max(sizing.host, sizing.arithmetic));
  const double seconds = chase_seconds(sizes, band) + spilled / core_profile().round_trip_rate;
  if (!device.is_gpu) return seconds;
  const double reflected = sizes.with_vectors ? 2 * volume(sizes.order, sizes.order, sizes.wanted) : 0;
  return seconds + streamed_bytes(sizes, band, sizing.arithmetic) / device.round_trip_rate +
         reflected /
             (reflects_in_blocks(sizes, band) ? device.block_reflect_flops : device.dense_reflect_flops);
}

/// Returns the best band where nothing streams. Twice the width speeds up the reduction's GEMM, which gains
/// O(n³), and slows the chase, which costs O(n²).
Index usual_band(const EighSizes& sizes) {
  const DeviceProfile& device = sizes.sizing.device;
  const bool speeds_up_vectors = sizes.with_vectors && 2 * sizes.wanted >= sizes.order &&
                                 reflects_in_blocks(sizes, 2 * device.least_band);
  const Index threshold = speeds_up_vectors ? device.wide_band_order_with_vectors : device.wide_band_order;
  return device.least_band * (sizes.order < threshold ? 1 : 2);
}

}  // namespace

EighSizes::EighSizes(const EighProblem& problem, SizingBasis basis)
    : EighProblem(problem), sizing(std::move(basis)) {
  propose();
  const auto decide =
      sizing.decider("eigh", {order, static_cast<Index>(dtype), wanted, static_cast<Index>(with_vectors)});
  decide("is_direct", is_direct);
  decide("group", group);
  decide("band", band);
  decide("sweeps_per_task", sweeps_per_task);
  decide("bisections_per_task", bisections_per_task);
  decide("slab", slab);
  decide("slab_tile", slab_tile);
  decide("forms_dense_blocks", forms_dense_blocks);
  groups = ceil_div(order, group);
  decide("direct_workspace", direct_workspace);
  decide("leaf_workspace", leaf_workspace = leaf_workspace_for(group));
}

void EighSizes::propose() {
  const DeviceProfile& device = sizing.device;
  is_direct = order <= std::min(sizing.tile, device.one_tile_eigh);
  group = power_of_two_within(std::min({sizing.tile / 2, order / 2, device.widest_group}));
  groups = ceil_div(order, group);
  band = std::min(group, usual_band(*this));
  sweeps_per_task = with_vectors ? group : device.sweeps_per_task;
  bisections_per_task = device.bisections_per_task;
  direct_workspace = device.eigh_workspace(order, with_vectors);
  leaf_workspace = leaf_workspace_for(group);

  const Bytes column = (groups + 1) * group * size_of(dtype);
  if (with_vectors) {
    // Each slab pays for a pass over all reflectors, so it takes all the memory but what they stream through.
    slab = even_step(wanted, std::max(sizing.arithmetic / column * 17 / 20, sizing.tile));
    const auto [least, most] = device.slab_tile_columns;
    const Index share = std::max(ceil_div(slab, device.is_gpu ? 4 : sizing.cores), least);
    const Index widest = std::clamp<Index>(sizing.tile * sizing.tile / group / 2, 1, most);
    slab_tile = std::min(round_up(even_step(slab, std::min(widest, share)), 32), widest);
  }

  // The band and the tasks of the chase grow only as far as the memory allows.
  const Bytes allowed = std::min(sizing.arithmetic, sizing.host) / 3;
  while (band < group && seconds_with(*this, 2 * band) < seconds_with(*this, band)) {
    band *= 2;
    if (largest_task() <= allowed) continue;
    band /= 2;
    break;
  }
  // Each task fills and drains the pipeline of sweeps, which takes as long as n / 2b of them.
  while (with_vectors && 2 * sweeps_per_task <= std::min(8 * order / band, SweepRange::most) &&
         2 * sweeps_per_task * column <= allowed / 2) {
    sweeps_per_task *= 2;
  }
  // Forming a block costs as much as reflecting its order in columns, and only a GPU's GEMM gains on that.
  forms_dense_blocks = device.is_gpu && !reflects_in_blocks(*this, band);
}

Index EighSizes::staying_tiles() const {
  const Index thin = order * (panel().cols + (2 + 2 * ThinFactors::parts) * band);
  return (sizing.arithmetic / size_of(dtype) - thin) / sizing.tile / sizing.tile;
}

Bytes EighSizes::largest_task() const {
  const auto bytes = [](Shape shape, DType type) { return shape.rows * shape.cols * size_of(type); };
  const Index tile = std::min(sizing.tile, order);
  const Bytes spectra = 3 * bytes({order, 1}, DType::f64);
  if (is_direct) return spectra + bytes({order * order + direct_workspace, 1}, dtype);

  const Bytes band_tile = bytes({2 * band, order}, dtype);
  const Bytes thin = bytes({tile, ThinFactors::parts * band}, dtype);
  const Bytes square = bytes({tile, tile}, dtype);
  const Bytes beside_panel = bytes(PanelFactors::shape(band), dtype) + std::max({band_tile, thin, square});
  const Bytes tridiagonal = bytes(tridiagonal_shape(order), DType::f64);
  const Bytes for_values = std::max({bytes(panel(), dtype) + beside_panel, square + 2 * thin,
                                     band_tile + bytes({2, order}, dtype), tridiagonal + 2 * spectra});
  if (!with_vectors) return for_values;

  const Bytes nodes = tridiagonal + 2 * bytes(node_shape(order), DType::f64);
  const Bytes leaf = bytes({leaf_workspace, 1}, DType::f64) + square;
  return std::max(
      {for_values, bytes(chased(), dtype) + std::max(band_tile, square), nodes + leaf, 3 * square});
}

MemoryDemand EighSizes::demand() const {
  const Index side = tile_count(order, sizing.tile);
  MemoryDemand demand{.task = largest_task(), .tiles = static_cast<double>(64 + 2 * side), .tasks = 1};
  if (is_direct) return demand;
  demand.tasks = volume(ceil_div(order, band), side, side) / 3;
  if (!with_vectors) return demand;
  demand.heap = order * merge_bytes_per_row;
  demand.tiles += volume(groups, groups + 4 * tile_count(wanted, std::min(sizing.tile, 8 * group)), 1);
  demand.tasks += volume(groups, groups, tile_count(wanted, sizing.tile));
  return demand;
}

}  // namespace outcore
