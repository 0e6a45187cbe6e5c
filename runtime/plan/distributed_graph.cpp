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

Index elements_of(const MatrixLayout& matrix) { return matrix.shape.rows * matrix.shape.cols; }

}  // namespace

DistributedGraph::DistributedGraph(const Residency& residency,
                                   const std::map<int, InstructionSink*>& executors)
    : Graph(residency.sizing(), residency.blocking),
      grid_(residency.grid),
      most_copied_(residency.copies),
      ranks_(grid_.size()) {
  for (const auto& [rank, executor] : executors)
    ranks_.at(rank).graph = std::make_unique<TieredGraph>(residency, *executor);
}

// A single row or column of tiles goes round all ranks. Slices and panels are many matrices of one row, so
// each of those starts where the last of its size ended.
int DistributedGraph::home_of(Tile tile) {
  const MatrixLayout& matrix = *tile.matrix;
  if (!matrix.has_one_tile_row())
    return grid_.rank_at(tile.i, matrix.has_one_tile_column() ? tile.i / grid_.rows : tile.j);
  Index& turns = turns_[matrix.tile_bytes()];
  const auto [first, is_new] = first_turns_.try_emplace(matrix.id, turns);
  if (is_new) turns += tile_count(matrix.shape.cols, matrix.tile.cols);
  return static_cast<int>((first->second + tile.j) % grid_.size());
}

DistributedGraph::TileLocations& DistributedGraph::locations_of(Tile tile) {
  const auto [found, is_new] = tiles_.try_emplace(tile);
  if (is_new) found->second.holder = home_of(tile);
  return found->second;
}

// A task runs on the home rank of the largest tile that it writes, but a vector goes to its matrix's rank.
int DistributedGraph::choose_rank(const Task& task) {
  const auto largest = [&](bool written) {
    std::optional<Tile> found;
    for (const auto& [tile, access] : task.operands) {
      if (writes(access) == written && (!found || tile.matrix->tile_bytes() > found->matrix->tile_bytes()))
        found = tile;
    }
    return found;
  };
  const std::optional<Tile> result = largest(true);
  const std::optional<Tile> source = largest(false);
  if (source && (!result || (source->matrix->tile_bytes() >= 4 * result->matrix->tile_bytes() &&
                             elements_of(*source->matrix) > elements_of(*result->matrix)))) {
    return locations_of(*source).holder;
  }
  return home_of(result.value());
}

void DistributedGraph::enqueue(Task task) {
  if (task.rank_scope != RankScope::every)
    return run_on(task.rank_scope == RankScope::first ? 0 : choose_rank(task), task);
  for (int rank = 0; rank < grid_.size(); ++rank) run_on(rank, task);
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
  if (state.graph) state.graph->enqueue(task);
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
    sender->enqueue(exchange_task<Access::read>(tile, {messages_, rank}));
  if (state.graph) state.graph->enqueue(exchange_task<Access::write>(tile, {messages_, where.holder}));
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
