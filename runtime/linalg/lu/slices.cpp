#include "linalg/lu/slices.hpp"

#include "linalg/common/condition.hpp"
#include "linalg/common/transfer.hpp"

namespace outcore {

LuSizes::LuSizes(Index n, DType type, SizingBasis basis) : order(n), dtype(type), sizing(std::move(basis)) {
  const Index rows = std::max<Index>(n, 1);
  const Index tile = std::min(sizing.tile, rows);
  const Bytes column = rows * size_of(dtype);
  // Slices are updated in parallel, and their width is the inner dimension of the factorization's GEMM.
  const Index usual = tile == rows ? tile : sizing.device.lu_slice_width;
  const Index least = std::max<Index>(tile * tile / rows / 2, 2);
  const Bytes work = sizing.device.getrf_workspace({rows, tile}) * size_of(dtype);
  const Index fits = (std::min(sizing.arithmetic, sizing.host) - work) / 8 / column;
  const Index addressable = std::numeric_limits<std::int32_t>::max() / rows;
  const auto decide = sizing.decider("lu", {order, static_cast<Index>(dtype)});
  decide("width", width = even_step(tile, std::min({usual, std::max(least, fits), addressable})));
  // Where A is one tile, however small, a slice of the right-hand sides is a whole tile of them.
  decide("right_side_width", right_side_width = order <= sizing.tile ? sizing.tile : width);
  // A tile column on its way in or out needs room too.
  const Index columns = sizing.arithmetic / column;
  const Index each = std::max<Index>(std::max(columns - tile, columns / 2) / width, 1);
  const Distribution distribution = sizing.decided_distribution();
  if (distribution.places() > 1) {
    const Index per_column = ceil_div(tile, width);
    decide("run", run = each >= 2 * per_column ? per_column : 1);
    cycle = run * distribution.places();
  }
  decide("resident", resident = distribution.turns_within(each / run) * run);
  decide("together", together = sizing.emulates ? ceil_div(tile, width) : 1);
  decide("workspace", workspace = sizing.device.getrf_workspace({order, width}));
}

MemoryDemand LuSizes::demand(Index columns) const {
  constexpr Index probes = ConditionEstimate::probes;
  const Index tile = std::min(sizing.tile, order);
  const Index side = tile_count(order, sizing.tile);
  const Index slice = order * std::max(width, probes);
  const Index beside = std::max({slice + probes * std::max(width, probes), tile * tile, workspace,
                                 sizing.device.getrf_workspace({order, tile})});
  const Index slices_per_tile = ceil_div(std::max<Index>(tile, 1), width);
  return {.task = (slice + beside) * size_of(dtype) + 32 * (tile + 1),
          .tiles = volume(slices_per_tile, 3 * side + tile_count(columns, sizing.tile), 1) + 16,
          .tasks = side == 1
                       ? 1
                       : volume(ceil_div(order + 2 * columns, width), side * side / 3 + order / width, 1)};
}

Slices::Slices(Graph& graph, const LuSizes& sizes, Index columns, Index width)
    : graph_(graph),
      resident_(std::max<Index>(sizes.resident * sizes.width / width, 1)),
      cycle_(sizes.cycle) {
  const Index tile = graph.sizing().tile;
  for (Index first = 0; first < columns && sizes.order > 0; first += tile) {
    const TiledMatrix& column = columns_.emplace_back(graph.create_with_tiles(
        {sizes.order, std::min(tile, columns - first)}, sizes.dtype, {sizes.order, width}));
    const Pin pin{std::ssize(slices_) / sizes.run, sizes.run};
    graph.pin(column(0, 0), pin);
    for (Index s = 0; s < column.tile_cols(); ++s)
      slices_.push_back({column(0, s), first / tile, first + s * width, pin.turn + s / pin.run});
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
    const Index first = j * graph_.sizing().tile;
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
