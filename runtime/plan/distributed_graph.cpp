#include "plan/distributed_graph.hpp"

#include <algorithm>

namespace outcore {
namespace {

template <Access how>
struct Exchange {
  static constexpr KernelTraits traits{.name = reads(how) ? "send" : "receive",
                                       .placement = Placement::network};
  static auto access() { return std::array{how}; }
  void operator()(Device& /*device*/, TileView /*tile*/) const {}
};

template <Access how>
Task exchange_task(Tile tile, Message message) {
  static const std::shared_ptr<const Kernel> kernel = erase(Exchange<how>{});
  return {.kernel = kernel, .operands = {{tile, how}}, .message = message};
}

/// Changes nothing, but counts as a write. So the tile moves to the rank that runs this task, and that rank
/// saves it in a checkpoint.
struct Adopt {
  static constexpr KernelTraits traits{.name = "adopt", .placement = Placement::host};
  static auto access() { return std::array{Access::update}; }
  void operator()(Device& /*device*/, TileView /*tile*/) const {}
};

/// Tells whether the task cuts this tile of a large matrix out of a lone panel.
bool is_cut_from_panel(const Task& task, Tile tile) {
  if (tile.matrix->has_one_tile_row() || tile.matrix->has_one_tile_column()) return false;
  return std::ranges::any_of(task.operands, [&](const Operand& other) {
    const MatrixLayout& matrix = *other.tile.matrix;
    return matrix.has_one_tile_row() && matrix.has_one_tile_column() &&
           matrix.tile_bytes() > tile.matrix->tile_bytes();
  });
}

}  // namespace

DistributedGraph::DistributedGraph(const Residency& residency,
                                   const std::map<int, InstructionSink*>& executors)
    : Graph(residency.sizing(), residency.blocking),
      placer_(residency.distribution()),
      most_copied_(residency.copies),
      ranks_(residency.grid.size()) {
  for (const auto& [rank, executor] : executors)
    ranks_.at(rank).graph = std::make_unique<TieredGraph>(residency, *executor);
}

DistributedGraph::TileLocations& DistributedGraph::locations_of(Tile tile) {
  const auto [found, is_new] = tiles_.try_emplace(tile);
  if (is_new) found->second.holder = placer_.distribution().rank_of(placer_.home_of(tile));
  return found->second;
}

void DistributedGraph::enqueue(Task task) {
  task.place = placer_.place(task);
  if (task.rank_scope == RankScope::every) {
    for (int rank = 0; rank < std::ssize(ranks_); ++rank) run_on(rank, task);
    return;
  }
  const int rank = placer_.distribution().rank_of(task.place);
  run_on(rank, task);
  // A tile that is cut from a panel moves on to its home, or the panel's rank would collect the whole matrix.
  static const std::shared_ptr<const Kernel> adopt = erase(Adopt{});
  for (const auto& [tile, access] : task.operands) {
    if (!writes(access) || !is_cut_from_panel(task, tile)) continue;
    const int home = placer_.distribution().rank_of(placer_.home_of(tile));
    if (home == rank) continue;
    placer_.forget(tile);
    run_on(home, {.kernel = adopt, .operands = {{tile, Access::update}}});
  }
}

void DistributedGraph::run_on(int rank, const Task& task) {
  for (const auto& [tile, access] : task.operands) {
    // The rank that is first to change a tile can read it from its origin.
    if (reads(access) && (!writes(access) || locations_of(tile).is_written)) bring(rank, tile);
  }
  for (const auto& [tile, access] : task.operands) {
    if (writes(access)) hand_over(rank, tile);
  }
  Rank& state = ranks_[rank];
  if (state.graph) state.graph->enqueue_placed(task);
  while (state.copied_bytes > most_copied_) drop_copy(rank, state.copies.front(), true);
}

void DistributedGraph::bring(int rank, Tile tile) {
  TileLocations& where = locations_of(tile);
  if (where.holder == rank) return;
  Rank& state = ranks_[rank];
  for (const Copy& copy : where.copies) {
    if (copy.rank == rank) return state.copies.splice(state.copies.end(), state.copies, copy.entry);
  }
  ++messages_;
  if (const auto& sender = ranks_[where.holder].graph)
    sender->enqueue_placed(exchange_task<Access::read>(tile, {messages_, rank}));
  if (state.graph) state.graph->enqueue_placed(exchange_task<Access::write>(tile, {messages_, where.holder}));
  where.copies.push_back({rank, state.copies.insert(state.copies.end(), tile)});
  state.copied_bytes += tile.matrix->tile_bytes();
}

void DistributedGraph::hand_over(int rank, Tile tile) {
  TileLocations& where = locations_of(tile);
  while (!where.copies.empty()) drop_copy(where.copies.back().rank, tile, where.copies.back().rank != rank);
  if (where.holder != rank) discard_on(where.holder, tile);
  where.holder = rank;
  where.is_written = true;
}

void DistributedGraph::drop_copy(int rank, Tile tile, bool discards) {
  std::vector<Copy>& copies = tiles_.at(tile).copies;
  const auto copy =
      std::find_if(copies.begin(), copies.end(), [&](const Copy& other) { return other.rank == rank; });
  ranks_[rank].copies.erase(copy->entry);
  ranks_[rank].copied_bytes -= tile.matrix->tile_bytes();
  copies.erase(copy);
  if (discards) discard_on(rank, tile);
}

void DistributedGraph::discard_on(int rank, Tile tile) {
  if (const auto& graph = ranks_[rank].graph) graph->discard(tile);
}

void DistributedGraph::discard(Tile tile) {
  placer_.forget(tile);
  const auto found = tiles_.find(tile);
  if (found == tiles_.end()) return;
  const TileLocations& where = found->second;
  while (!where.copies.empty()) drop_copy(where.copies.back().rank, tile, true);
  discard_on(where.holder, tile);
  tiles_.erase(found);
}

void DistributedGraph::release(Tile tile) {
  const auto found = tiles_.find(tile);
  if (found == tiles_.end()) return;
  if (const auto& graph = ranks_[found->second.holder].graph) graph->release(tile);
}

std::unique_ptr<Graph> make_graph(const Residency& residency,
                                  const std::map<int, InstructionSink*>& executors) {
  if (residency.grid.size() == 1) return std::make_unique<TieredGraph>(residency, *executors.at(0));
  return std::make_unique<DistributedGraph>(residency, executors);
}

}  // namespace outcore
