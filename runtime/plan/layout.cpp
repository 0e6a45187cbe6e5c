#include "plan/layout.hpp"

#include <algorithm>
#include <cmath>

namespace outcore {
namespace {

// These costs of bookkeeping are rounded up from the sizes of the structures.
constexpr Bytes bytes_per_tile = 384;
constexpr Bytes bytes_per_held_instruction = 512;
constexpr Bytes bytes_per_submitted_instruction = 12 * KiB;  // This is a StarPU task and its handles.

constexpr Index fewest_submitted = 4;
constexpr Index fewest_held = 16;
constexpr double flops_worth_threads = 5e7;

/// This many tiers look ahead.
Index cache_levels(int gpus) { return gpus > 0 ? 2 : 1; }

Index square_root(Index value) { return static_cast<Index>(std::sqrt(static_cast<double>(value))); }

struct Block {
  LoopBox box;
  Index reserve = 0;  ///< These slots are left over for prefetching.
};

/// Traffic falls with the block's side. The third of the slots that is kept for prefetching carries the GPU
/// through the burst of transfers between one block and the next.
Block gpu_block(LoopBox extent, Index slots, bool all_fits, bool has_half_operands) {
  // Where nothing is evicted, small blocks cost no traffic, and the first can start and finish sooner.
  const Index side = all_fits ? std::min<Index>(square_root(slots / 2), 6) : square_root(slots * 3 / 5);

  const Index rows = even_step(extent.rows, side);
  const Index cols = even_step(extent.cols, side);

  // A block's tiles finish within its last step in depth, which should last about as long as their downloads.
  const Index panel = ceil_div(rows + 1, has_half_operands ? 2 : 1);
  const Index room = slots - rows * cols;
  const Index depth = std::clamp<Index>((room - slots / 4) / panel, 1, has_half_operands ? 4 : 2);
  const Index spare = room - depth * panel;
  return {{rows, cols, depth}, std::clamp<Index>(spare, 0, all_fits ? 48 : slots / 3)};
}

/// The GPUs take the rows of a block in turn, and each has the same room.
void set_gpu_cache(Residency& residency, const Workload& workload, const GpuRoom& room, Block block) {
  residency.gpu = {.capacity = room.capacity,
                   .reserve = workload.revisits_matrix ? std::min(room.capacity / 16, 8 * room.slot)
                                                       : block.reserve * room.slot,
                   .start = residency.emulation ? residency.emulation->bytes() : 0};
  const Index rows = Distribution({}, residency.distribution().weights()).turns_within(block.box.rows);
  residency.blocking.inner = {rows, block.box.cols, block.box.depth};
}

void divide_gpu(Plan& plan, const Workload& workload, GpuRoom room) {
  room.capacity -= plan.workers.streams * plan.workers.gpu_workspace;
  const Index slots = room.capacity / room.slot;
  set_gpu_cache(plan.residency, workload, room,
                gpu_block(room.extent, slots, room.data_slots < slots, workload.has_half_operands));
}

/// Returns false, with nothing changed, if the room is too small.
bool divide_for_emulation(Plan& plan, const Workload& workload, const Resources& resources, GpuRoom room) {
  const Bytes workspace = std::max(plan.workers.gpu_workspace,
                                   emulation_workspace(workload.dtype, room.tile, resources.gpu_budget));
  room.capacity -= plan.workers.streams * workspace;
  const auto layout = lay_out_emulation(workload, room, resources.forces_emulation);
  if (!layout) return false;
  plan.workers.gpu_workspace = workspace;
  plan.residency.emulation = layout->emulation;
  set_gpu_cache(plan.residency, workload, room, {layout->block, layout->reserve});
  return true;
}

/// Returns the largest block of whole `unit`s that fits in `slots` with its panels.
LoopBox host_block(LoopBox extent, Index slots, LoopBox unit) {
  const auto fits = [&](Index rows, Index cols) {
    return rows * cols + (rows + unit.cols) * unit.depth <= slots;
  };
  Index rows = unit.rows;
  Index cols = unit.cols;
  for (bool grew = true; grew;) {
    const bool taller = rows < extent.rows && fits(rows + unit.rows, cols);
    const bool wider = cols < extent.cols && fits(rows, cols + unit.cols);
    if (wider && (cols < rows || !taller)) {
      cols += unit.cols;
    } else if (taller) {
      rows += unit.rows;
    }
    grew = taller || wider;
  }
  return {even_step(ceil_div(extent.rows, unit.rows), rows / unit.rows) * unit.rows,
          even_step(ceil_div(extent.cols, unit.cols), cols / unit.cols) * unit.cols, unit.depth};
}

/// With several ranks, the blocks so far are one rank's share. Each panel of the host's block is received
/// once, and kept while the rank's tiles of that block need it.
void spread_blocks(Residency& residency, LoopBox extent, Index host_slots, Index data_slots,
                   const Tiling& tiling) {
  auto& [outer, inner] = residency.blocking;
  const bool has_gpus = residency.gpus > 0;
  LoopBox unit{1, 1, 1};
  if (has_gpus) {
    // From a depth of 4, a GPU does enough work on a tile to pay for moving it in and out.
    const Index depth = std::clamp<Index>(data_slots / 6 / (extent.rows + 2 * inner.cols), 4, 8);
    unit = {inner.rows, inner.cols, round_up(std::min(inner.cols, depth), inner.depth)};
  }
  const LoopBox block =
      data_slots * 5 / 4 < host_slots
          ? LoopBox{round_up(extent.rows, unit.rows), round_up(extent.cols, unit.cols), unit.depth}
          : host_block(extent, host_slots, unit);
  const Index copies =
      block.rows * (unit.depth - unit.depth / residency.grid.cols) + 2 * (unit.cols + 1) * unit.depth;
  (has_gpus ? outer : inner) = block;
  residency.copies = std::max(std::min(copies, host_slots / 2) * tiling.slot(),
                              std::min(2 * tiling.largest_task(), residency.host.capacity / 2));
  for (LoopBox* const box : {&outer, &inner}) {
    if (box->rows != LoopBox::unbounded)
      *box = {box->rows * residency.grid.rows, box->cols * residency.grid.cols, box->depth};
  }
}

/// Chooses as many workers as the budget affords. Their buffers may take a third of it.
Workers choose_workers(const Tiling& tiling, const Resources& resources, Index lookahead) {
  Workers workers{.gpu_ids = resources.gpu_ids,
                  .cpu = std::max(resources.cpus - resources.gpus, 1),
                  .output = Workers::most_output,
                  .disk = Workers::most_disk,
                  .network = resources.ranks > 1 ? 1 : 0};
  workers.window =
      std::clamp<Index>(resources.host_budget / 32 / bytes_per_submitted_instruction, fewest_submitted,
                        std::min<Index>(tiling.most_instructions(), resources.ranks > 1 ? 2048 : 4096));
  const Bytes allowed = std::min(resources.host_budget / 3, resources.host_budget - tiling.largest_task());
  while (tiling.host_overhead(workers, lookahead) > allowed) {
    if (workers.output > 1 && workers.cpu <= 4 * workers.output) {
      --workers.output;
    } else if (workers.cpu > 1) {
      --workers.cpu;
    } else {
      workers.window = fewest_submitted;
      break;
    }
  }
  workers.serial = tiling.loop_points() == 1 && resources.gpus <= 1 && resources.ranks == 1;
  if (resources.gpus > 0) {
    workers.gpu_workspace = tiling.gpu_workspace();
    const bool has_room_for_streams = resources.gpu_budget >= 8 * tiling.least_gpu_budget();
    workers.streams = !workers.serial && has_room_for_streams ? resources.gpu_profile.most_streams : 1;
  }
  return workers;
}

}  // namespace

Tiling::Tiling(const Workload& workload, Index tile, const Resources& resources)
    : gpus_(resources.gpus),
      demand_(workload.demand({.tile = tile, .device = resources.device()})),
      extent_{tile_count(workload.extent.rows, tile), tile_count(workload.extent.cols, tile),
              tile_count(workload.extent.depth, tile)},
      tiles_(demand_.tiles) {
  for (const Shape shape : workload.shapes) {
    slot_ = std::max(
        slot_, std::min(tile, shape.rows) * std::min(tile, shape.cols) * size_of(workload.tile_dtype()));
    tiles_ += volume(tile_count(shape.rows, tile), tile_count(shape.cols, tile), 1);
    longest_diagonal_ = std::max(longest_diagonal_, std::min(shape.rows, shape.cols));
  }
  // Whole pages allow direct I/O, which only pays on large tiles.
  alignment_ = slot_ >= 256 * KiB ? 4 * KiB : 256;
  slot_ = round_up(slot_, alignment_);
  if (workload.tile_dtype() != workload.dtype)
    demand_.task = std::max(demand_.task, 6 * slot_);  // That is three tiles of the wider type.
  if (demand_.task > 0) demand_.task += most_operands * alignment_;
}

Bytes Tiling::gpu_workspace() const {
  return round_up(std::clamp(slot_ / 2, least_gpu_workspace, 32 * MiB), 4 * KiB);
}

Bytes Tiling::host_overhead(const Workers& workers, Index lookahead) const {
  const Bytes staging = 2 * std::min(slot_, staging_limit);
  // OpenBLAS packs one operand whole and the other in parts. Beside a GPU, it only sees thin operands.
  const Bytes packing = std::min(slot_ + slot_ / 2, gpus_ > 0 ? 2 * MiB : 32 * MiB);
  const Bytes diagonal = longest_diagonal_ * Bytes{sizeof(double)};
  return (workers.cpu + workers.output) * staging + workers.cpu * packing + diagonal + demand_.heap +
         static_cast<Bytes>(tiles_) * bytes_per_tile +
         cache_levels(gpus_) * lookahead * bytes_per_held_instruction +
         workers.window * bytes_per_submitted_instruction;
}

Bytes Tiling::least_host_budget() const {
  return largest_task() + host_overhead({.window = fewest_submitted}, fewest_held);
}

bool fits(const Tiling& tiling, const Resources& resources) {
  return tiling.least_host_budget() <= resources.host_budget &&
         (resources.gpus == 0 || tiling.least_gpu_budget() <= resources.gpu_budget);
}

Plan lay_out(const Workload& workload, const Resources& resources, Index tile, HostUse host_use, Math math) {
  const Tiling tiling(workload, tile, resources);
  const Bytes slot = tiling.slot();
  const Grid grid = Grid::of(resources.ranks);
  const LoopBox extent{ceil_div(tiling.extent().rows, grid.rows), ceil_div(tiling.extent().cols, grid.cols),
                       tiling.extent().depth};
  const auto data_slots =
      static_cast<Index>(workload.elements * static_cast<double>(size_of(workload.tile_dtype())) /
                         static_cast<double>(slot) / resources.ranks);
  Plan plan{.may_exceed_dry_run = workload.iterates, .largest_task = tiling.largest_task()};
  Residency& residency = plan.residency;
  residency.tile = tile;
  residency.grid = grid;
  residency.gpus = resources.gpus;
  residency.device = resources.device();
  if (resources.gpus > 1) residency.team = resources.team;
  if (resources.gpu_ids.size() == 1 && resources.ranks == 1) residency.only_gpu = resources.gpu_ids.front();

  const Bytes above_least = resources.host_budget - tiling.least_host_budget();
  residency.lookahead =
      std::min({fewest_held + above_least / 48 / cache_levels(resources.gpus) / bytes_per_held_instruction,
                tiling.most_instructions(), std::max(Index{1 << 16} / resources.ranks, Index{4096})});
  plan.workers = choose_workers(tiling, resources, residency.lookahead);
  if (plan.workers.serial && workload.flops < flops_worth_threads) plan.workers.cpu = 1;
  residency.cores = plan.workers.cpu;
  residency.task_threads = plan.workers.serial ? plan.workers.cpu : 1;
  plan.host_overhead = tiling.host_overhead(plan.workers, residency.lookahead);
  residency.host = {.capacity = resources.host_budget - plan.host_overhead, .alignment = tiling.alignment()};
  const Index host_slots = residency.host.capacity / slot;

  // Each core needs a tile to work ahead on; a GPU needs a block's worth.
  Index host_reserve = 2 * Index{plan.workers.cpu};
  if (resources.gpus > 0) {
    GpuRoom room{residency.device,
                 tile,
                 {ceil_div(extent.rows, resources.gpus), extent.cols, extent.depth},
                 0,
                 slot,
                 tiling.largest_task(),
                 (data_slots * 5 / 4 + 48) / resources.gpus};
    // The libraries load more code for large tiles than for small ones.
    room.capacity =
        resources.gpu_budget - std::min(64 * MiB, (resources.gpu_budget - tiling.least_gpu_budget()) / 16);
    if (math == Math::strict || !divide_for_emulation(plan, workload, resources, room))
      divide_gpu(plan, workload, room);
    const LoopBox block = residency.blocking.inner;
    host_reserve =
        std::max(host_reserve, std::min({2 * block.rows * block.cols, data_slots / 6, 4 * GiB / slot}));
  }
  host_reserve = host_use == HostUse::hold_all ? 0 : std::min(host_reserve, host_slots / 6);
  residency.host.reserve = host_reserve * slot;
  if (host_use == HostUse::reread)
    residency.host.most_clean = residency.host.reserve + std::max(8 * GiB, 4 * tiling.largest_task());

  if (resources.ranks > 1) {
    spread_blocks(residency, extent, host_slots - host_reserve, data_slots, tiling);
    // Each of a rank's panels in turn needs a whole column of tiles, and the next step's is under way.
    if (workload.revisits_matrix) {
      const Index columns = std::min(2 * tiling.extent().rows, (host_slots - host_reserve) / 3);
      residency.copies = std::max(residency.copies, columns * slot);
    }
  } else if (resources.gpus == 0) {
    residency.blocking.inner = host_block(extent, host_slots - host_reserve, {1, 1, 1});
  } else if (host_use == HostUse::own_blocks) {
    // At this depth the GPU does enough work on a block to pay for moving it in and out.
    const LoopBox inner = residency.blocking.inner;
    residency.blocking.outer = host_block(extent, host_slots - host_reserve,
                                          {inner.rows, inner.cols, round_up(inner.cols, inner.depth)});
  }
  return plan;
}

}  // namespace outcore
