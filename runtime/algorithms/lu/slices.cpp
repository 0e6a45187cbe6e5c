#include "algorithms/lu/slices.hpp"

#include "algorithms/condition.hpp"
#include "algorithms/transfer.hpp"

namespace outcore {

LuShapes::LuShapes(Index n, DType type, const Room& given) : order(n), dtype(type), room(given) {
  const Index rows = std::max<Index>(n, 1);
  const Index tile = std::min(room.tile, rows);
  const Bytes column = rows * size_of(dtype);
  // The slices are what runs side by side, and their width is the depth of the factorization's own gemm.
  const Index usual = tile == rows ? tile : (room.on_gpu ? 1024 : 192);
  const Index least = std::max<Index>(tile * tile / rows / 2, 2);
  const Bytes work = getrf_workspace({rows, tile}, room.on_gpu) * size_of(dtype);
  const Index fits = (std::min(room.arithmetic, room.host) - work) / 8 / column;
  const Index addressable = std::numeric_limits<std::int32_t>::max() / rows;
  width = even_step(tile, std::min({usual, std::max(least, fits), addressable}));
  // A tile column on its way in or out needs room too.
  const Index columns = room.arithmetic / column;
  resident = std::max<Index>(std::max(columns - tile, columns / 2) / width, 1);
}

Bytes LuShapes::largest_task(Index /*columns*/) const {
  constexpr Index probes = ConditionEstimate::probes;
  const Index tile = std::min(room.tile, order);
  const Index slice = order * std::max(width, probes);
  const Index beside = std::max(
      {slice + probes * std::max(width, probes), tile * tile, getrf_workspace({order, tile}, room.on_gpu)});
  return (slice + beside) * size_of(dtype) + 32 * (tile + 1);
}

double LuShapes::tiles(Index columns) const {
  return volume(ceil_div(std::min(room.tile, std::max<Index>(order, 1)), width),
                3 * tile_count(order, room.tile) + tile_count(columns, room.tile), 1) +
         16;
}

double LuShapes::tasks(Index columns) const {
  const Index side = tile_count(order, room.tile);
  if (side == 1) return 1;
  return volume(ceil_div(order + 2 * columns, width), side * side / 3 + order / width, 1);
}

Slices::Slices(Graph& graph, const LuShapes& shapes, Index columns, Index width)
    : graph_(graph), resident_(std::max<Index>(shapes.resident * shapes.width / width, 1)) {
  const Index tile = graph.room().tile;
  for (Index first = 0; first < columns && shapes.order > 0; first += tile) {
    const TiledMatrix& column = columns_.emplace_back(graph.create_with_tiles(
        {shapes.order, std::min(tile, columns - first)}, shapes.dtype, {shapes.order, width}));
    for (Index s = 0; s < column.tile_cols(); ++s)
      slices_.push_back({column(0, s), first / tile, first + s * width});
  }
}

SliceSpan Slices::of(Index first, Index end) const {
  const auto start_of = [&](Index column) {
    return std::partition_point(slices_.begin(), slices_.end(),
                                [&](const Slice& slice) { return slice.column < column; });
  };
  return {start_of(first), start_of(end)};
}

/// Calls body(tile column, its columns that the slices have, its first column in the matrix).
template <class Body>
void Slices::for_each_column(SliceSpan slices, Body body) const {
  if (slices.empty()) return;
  const Range wanted{slices.front().first, slices.back().first + slices.back().tile.view().cols};
  for (Index j = slices.front().column; j <= slices.back().column; ++j) {
    const Index first = j * graph_.room().tile;
    body(columns_[j], wanted.shifted(-first).within({0, columns_[j].shape().cols}), first);
  }
}

void Slices::gather(const TiledMatrix& a, SliceSpan slices, Index top) const {
  for (const Slice& slice : slices) {
    if (top > 0) graph_.submit(Clear{}, slice.tile);
  }
  for_each_column(slices, [&](const TiledMatrix& column, Range cols, Index first) {
    transfer(graph_, a, column, {.move = {{top}, cols.shifted(first), 0, -first}});
  });
}

void Slices::scatter(SliceSpan slices, const TiledMatrix& a, const std::function<void(Tile)>& on_complete,
                     Index top) const {
  for_each_column(slices, [&](const TiledMatrix& column, Range cols, Index first) {
    transfer(graph_, column, a, {.move = {{top}, cols, 0, first}, .on_complete = on_complete});
  });
}

}  // namespace outcore
