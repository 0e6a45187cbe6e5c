#include "linalg/eigh/sizes.hpp"

#include <bit>

#include "linalg/eigh/band_tasks.hpp"
#include "linalg/eigh/narrowing_tasks.hpp"
#include "linalg/eigh/time_model.hpp"
#include "linalg/eigh/tridiagonal_tasks.hpp"

namespace outcore {
namespace {

Index power_of_two_within(Index value) {
  return static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(std::max<Index>(value, 1))));
}

Bytes bytes(Shape shape, DType type) { return shape.rows * shape.cols * size_of(type); }

/// Returns the best band where nothing streams. Twice the width speeds up the reduction's GEMM, which gains
/// O(n³), and slows the chase, which costs O(n²).
Index usual_band(const EighSizes& sizes) {
  const DeviceProfile& device = sizes.sizing.device;
  const bool speeds_up_vectors = sizes.with_vectors && 2 * sizes.wanted >= sizes.order &&
                                 reflects_in_blocks(sizes, 2 * device.least_band);
  const Index threshold = speeds_up_vectors ? device.wide_band_order_with_vectors : device.wide_band_order;
  return std::min(device.least_band * (sizes.sides() * sizes.order < threshold ? 1 : 2),
                  widest_fast_band(sizes.dtype));
}

}  // namespace

EighSizes::EighSizes(const EighProblem& problem, SizingBasis basis)
    : EighProblem(problem), sizing(std::move(basis)) {
  propose(band_version(sizing) >= 2);
  const auto decide =
      sizing.decider(is_hermitian ? "eigh" : "bidiagonal",
                     {order, static_cast<Index>(dtype), wanted, static_cast<Index>(with_vectors)});
  decide("is_direct", is_direct);
  decide("group", group);
  decide("band", band);
  decide("wide_band", wide_band);
  decide("narrowed_per_task", narrowed_per_task);
  decide("delay", delay);
  decide("sweeps_per_task", sweeps_per_task);
  decide("bisections_per_task", bisections_per_task);
  decide("slab", slab);
  decide("slab_tile", slab_tile);
  decide("forms_dense_blocks", forms_dense_blocks);
  groups = ceil_div(order, group);
  decide("direct_workspace", direct_workspace);
  decide("leaf_workspace", leaf_workspace = leaf_workspace_for(group));
}

void EighSizes::propose(bool is_latest) {
  const DeviceProfile& device = sizing.device;
  is_direct = is_hermitian && order <= std::min(sizing.tile, device.one_tile_eigh);
  group = power_of_two_within(std::min({sizing.tile / 2, order / 2, device.widest_group}));
  groups = ceil_div(order, group);
  band = std::min(group, usual_band(*this));
  sweeps_per_task = with_vectors ? group : device.sweeps_per_task;
  const Index places = distribution.places();
  bisections_per_task = places == 1 ? device.bisections_per_task
                                    : even_step(ceil_div(wanted, places), device.bisections_per_task);
  direct_workspace = device.eigh_workspace(order, with_vectors);
  leaf_workspace = leaf_workspace_for(group);

  const Bytes column = (groups + 1) * group * size_of(dtype);
  if (with_vectors) {
    // Each slab pays for a pass over all reflectors, so it takes all the memory but what they stream through.
    const Index fits = std::max(sizing.arithmetic / (sides() * column) * 17 / 20, sizing.tile);
    slab = even_step(wanted, static_cast<Index>(static_cast<double>(fits) * distribution.breadth()));
    const auto [least, most] = device.slab_tile_columns;
    const Index own = std::min(std::max(ceil_div(slab, places), least / 8), slab);
    const Index share = std::max(ceil_div(own, device.is_gpu ? 4 : sizing.cores), least);
    const Index widest = std::clamp<Index>(sizing.tile * sizing.tile / group / 2, 1, most);
    slab_tile = std::min(round_up(even_step(own, std::min(widest, share)), 32), widest);
  }

  propose_widths(is_latest);
  if (is_latest) propose_delay();
  const Bytes allowed = std::min(sizing.arithmetic, sizing.host) / 6 / sides();
  // Each task fills and drains the pipeline of sweeps, which takes as long as n / 2b of them.
  while (with_vectors && 2 * sweeps_per_task <= std::min(8 * order / band, SweepRange::most) &&
         2 * sweeps_per_task * column <= allowed) {
    sweeps_per_task *= 2;
  }
  // Forming a block costs as much as reflecting its order in columns, and only a GPU's GEMM gains on that.
  forms_dense_blocks = device.is_gpu && !reflects_in_blocks(*this, band);
}

// The widths grow only as far as the memory allows.
void EighSizes::propose_widths(bool may_narrow) {
  const Bytes memory = std::min(sizing.arithmetic, sizing.host);
  if (is_direct || memory == 0) return;
  EighSizes trial = *this;
  const auto consider = [&] {
    if (modelled_seconds(trial) < modelled_seconds(*this)) *this = trial;
  };
  const Index widest_chased = std::min(group, is_hermitian ? widest_band : widest_fast_band(dtype));
  for (trial.band *= 2; trial.band <= widest_chased && trial.largest_task() <= memory / 3; trial.band *= 2)
    consider();

  constexpr Index most_groups = 16;
  constexpr Index most_columns = 16384;
  for (Index wide = group; may_narrow && wide <= std::min(most_groups * group, order / 4); wide += group) {
    trial.wide_band = wide;
    const Index narrowest = std::min(sizing.device.least_band, group) / 2;
    for (trial.band = std::max<Index>(narrowest, 1);
         trial.band <= std::min({widest_fast_band(dtype), group, wide / 2}); trial.band *= 2) {
      // Each task fills and drains the pipeline of sweeps, so it takes as many columns as fit.
      trial.narrowed_per_task = std::min(most_columns, 16 * group * (with_vectors ? 1 : 2));
      while (trial.narrowed_per_task > group && trial.narrowing_task() > memory * 2 / 3)
        trial.narrowed_per_task /= 2;
      if (trial.largest_task() <= memory * 2 / 3 && trial.thin_bytes() <= sizing.arithmetic * 3 / 4)
        consider();
    }
  }
}

// The corrections pay only at a large order, and only if no tile must leave the GPU to make room for them.
// A delayed update mixes V and W in one product, which therefore could not be emulated.
void EighSizes::propose_delay() {
  if (sizing.emulates || distribution.places() > 1) return;
  if (!is_hermitian || wide_band > 0 || sizing.tile % band != 0 || !sizing.device.is_gpu || band >= group)
    return;
  delay = 2 * group;
  const Index side = tile_count(order, sizing.tile);
  if (order < 32 * delay || staying_tiles() < side * (side + 1) / 2) delay = 0;
}

EighSizes EighSizes::doubled() const {
  EighSizes twice = *this;
  twice.order *= 2;
  twice.group *= 2;
  twice.leaf_workspace = leaf_workspace_for(twice.group);
  return twice;
}

Bytes EighSizes::thin_bytes() const {
  const bool is_shared = distribution.places() > 1;
  const bool is_lean = wide_band > 0 || !is_hermitian || is_shared;
  const Index columns = is_lean ? (is_shared ? 6 : 5) * first_band() + (with_vectors ? sides() * group : 0)
                                : panel().cols + (2 + 2 * ThinFactors::parts) * band + 4 * delay;
  return bytes({order, columns}, dtype);
}

Index EighSizes::staying_tiles() const {
  const Index each = (sizing.arithmetic - thin_bytes()) / bytes({sizing.tile, sizing.tile}, dtype);
  return static_cast<Index>(static_cast<double>(each) * sizing.distribution.breadth());
}

Bytes EighSizes::narrowing_task() const {
  if (wide_band == 0) return 0;
  const Bytes beside =
      bytes(NarrowBand::work_shape(order, wide_band, band), dtype) + sides() * bytes(narrowed(), dtype);
  return bytes(NarrowBand::band_shape(order, wide_band), dtype) +
         std::max(beside, bytes({wide_band, wide_band}, dtype));
}

Bytes EighSizes::largest_task() const {
  const Index tile = std::min(sizing.tile, order);
  const Bytes spectra = 3 * bytes({order, 1}, DType::f64);
  if (is_direct) return spectra + bytes({order * order + direct_workspace, 1}, dtype);

  const Bytes band_tile = bytes(chased_band(), dtype);
  const Bytes thin =
      bytes({tile, (wide_band > 0 ? LeanFactors::parts : ThinFactors::parts) * first_band()}, dtype);
  const Bytes square = bytes({std::max(tile, sides() * group), std::max(tile, sides() * group)}, dtype);
  const Bytes beside_panel =
      bytes(PanelFactors::shape(first_band()), dtype) + std::max({band_tile, thin, square});
  const Bytes of_panel =
      bytes(panel(), dtype) + bytes({order + first_band(), is_hermitian ? wide_band : first_band()}, dtype);
  const Bytes tridiagonal = bytes(tridiagonal_shape(sides() * order), DType::f64);
  const Bytes for_values = std::max({of_panel + beside_panel, square + 2 * thin, narrowing_task(),
                                     band_tile + bytes({2, order}, dtype), tridiagonal + 2 * spectra});
  if (!with_vectors) return for_values;

  const Bytes nodes = tridiagonal + 2 * bytes(node_shape(sides() * order), DType::f64);
  const Bytes leaf =
      bytes({is_hermitian ? leaf_workspace : leaf_workspace_for(2 * group), 1}, DType::f64) + square;
  return std::max(
      {for_values, sides() * bytes(chased(), dtype) + std::max(band_tile, square), nodes + leaf, 3 * square});
}

MemoryDemand EighSizes::demand() const {
  const Index side = tile_count(order, sizing.tile);
  MemoryDemand demand{.task = largest_task(), .tiles = static_cast<double>(64 + 2 * side), .tasks = 1};
  if (is_direct) return demand;
  demand.tasks = volume(ceil_div(order, band), side, side) / 3;
  if (!with_vectors) return demand;
  demand.heap = sides() * order * merge_bytes_per_row;
  demand.tiles += volume(groups, groups + 4 * tile_count(wanted, std::min(sizing.tile, 8 * group)), sides());
  demand.tasks += volume(groups, groups, tile_count(wanted, sizing.tile));
  return demand;
}

}  // namespace outcore
