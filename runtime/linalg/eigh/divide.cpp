#include "linalg/eigh/divide.hpp"

#include "kernels/arithmetic.hpp"
#include "linalg/common/move_tasks.hpp"
#include "linalg/common/scaling.hpp"
#include "linalg/eigh/tridiagonal_tasks.hpp"

namespace outcore {
namespace {

/// This product is left out if one of its factors is known to be zero. It stays a task, so that the tasks,
/// which a checkpoint counts, do not depend on the data.
struct GemmUnlessZero {
  Gemm gemm;
  bool is_zero = false;

  static constexpr KernelTraits traits = Gemm::traits;
  [[nodiscard]] Parameters parameters() const { return gemm.parameters(); }
  [[nodiscard]] auto access() const { return gemm.access(); }
  [[nodiscard]] double flops(TileView a, TileView b, TileView c) const { return gemm.flops(a, b, c); }
  void operator()(Device& device, TileView a, TileView b, TileView c) const {
    if (!is_zero) return gemm(device, a, b, c);
    if (gemm.beta == 0.0) device.fill(0, c);
  }
};

Index leaves_at_once(const EighSizes& sizes) {
  if (band_version(sizes.sizing) < 2) return 1;
  return std::clamp<Index>(sizes.sizing.host / 8 / (sizes.leaf_workspace * size_of(DType::f64)), 1,
                           sizes.sizing.cores);
}

}  // namespace

void bisect(Graph& graph, Tile tridiagonal, Index first, const EighSizes& sizes, Tile largest, Tile values) {
  graph.begin_stage("bisect");
  const TiledMatrix scaled =
      graph.create_with_tiles({sizes.wanted, 1}, DType::f64, {sizes.bisections_per_task, 1});
  graph.pin(scaled(0, 0), {.run = 1, .by_rows = true});
  for (Index i = 0; i < scaled.tile_rows(); ++i) {
    graph.submit(Bisect{first, sizes.dtype}, tridiagonal, scaled(i, 0));
    graph.submit(UnscaleValues{.is_first = i == 0}, largest, scaled(i, 0), values);
    graph.discard(scaled(i, 0));
  }
}

MergeTree::MergeTree(Graph& graph, const EighSizes& sizes)
    : graph_(graph),
      sizes_(sizes),
      leaves_(sizes.create_blocks(graph, sizes.groups)),
      expanded_(sizes.create_blocks(graph, sizes.groups)),
      work_(graph.create_workspaces(sizes.leaf_workspace, leaves_at_once(sizes), DType::f64)) {
  add_nodes({0, sizes.groups});
}

// A node needs its coupling to the row after its last.
void MergeTree::grow(Tile tridiagonal, Index final_rows) {
  const auto is_ready = [&](const Node& node) {
    return std::min(node.tiles.end * sizes_.group + 1, sizes_.order) <= final_rows;
  };
  for (; solved_ < nodes_.size() && is_ready(nodes_[solved_]); ++solved_) solve(tridiagonal, nodes_[solved_]);
  if (final_rows < sizes_.order) return early_copies_.push_back(tridiagonal);
  if (band_version(graph_.sizing()) < 2) return;
  for (const Tile copy : early_copies_) graph_.discard(copy);
  graph_.discard_all(work_);
  await_patterns();
}

// Only the large merges get a pattern, since the small ones take a small share of the flops.
void MergeTree::await_patterns() {
  for (Node& node : nodes_) {
    if (node.tiles.size() < std::max<Index>(sizes_.groups / 16, 4)) continue;
    if (auto entries = graph_.await_entries(node.table))
      node.pattern = {
          portable::block_of<double>(node.table.view(reinterpret_cast<std::byte*>(entries->data()))),
          sizes_.group};
  }
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is the logarithm of the order
Tile MergeTree::add_nodes(Range tiles) {
  const Range rows = Range{tiles.first * sizes_.group, tiles.end * sizes_.group}.within({0, sizes_.order});
  Node node{tiles, graph_.create_tile(node_shape(rows.size()), DType::f64)};
  const Index middle = tiles.first + tiles.size() / 2;
  if (tiles.size() > 1) node.children = {add_nodes({tiles.first, middle}), add_nodes({middle, tiles.end})};
  return nodes_.emplace_back(node).table;
}

void MergeTree::solve(Tile tridiagonal, const Node& node) {
  const Range tiles = node.tiles;
  if (tiles.size() == 1) {
    const Index count = work_.tile_cols();
    graph_.submit(SolveLeaf{tiles.first * sizes_.group, !sizes_.is_hermitian}, tridiagonal,
                  work_(0, tiles.first % count), node.table, leaves_(tiles.first, tiles.first));
    // A new tile tends to take the place of the last one that was discarded, so the oldest is discarded.
    graph_.discard(work_(0, (tiles.first + 1) % count));
    return;
  }
  // The last node of each depth runs alone. The others run side by side, and share the cores by their size.
  const Index threads = sizes_.sizing.threads;
  const Index share = tiles.end == sizes_.groups ? std::min(threads, tiles.size()) : 1;
  graph_.submit(Merge{(tiles.first + tiles.size() / 2) * sizes_.group,
                      static_cast<int>(std::max(ceil_div(threads * tiles.size(), sizes_.groups), share))},
                tridiagonal, node.children[0], node.children[1], node.table);
}

void MergeTree::expand(Index first, VectorSlab& z) const {
  SlabPattern pattern(z.tile_rows());
  for (Index i = 0; i < z.tile_rows(); ++i) {
    for (Index j = 0; j < z.tile_cols(); ++j) {
      graph_.submit(Expand{.right = first}, root(), z(i, j));
      pattern[i].push_back(nodes_.back().pattern.has_entries(i, cols_of(z(i, j).view()).shifted(first)));
    }
  }
  std::for_each(nodes_.rbegin() + 1, nodes_.rend(), [&](const Node& node) { multiply(node, z, pattern); });
}

// Multiplies the node's rows of Z by U from the left. Z's old tiles are read once for each block of new ones,
// and the new tiles of a block do not wait for each other.
void MergeTree::multiply(const Node& node, VectorSlab& z, SlabPattern& pattern) const {
  constexpr Index block = 4;
  const Range tiles = node.tiles;
  const Index offset = -tiles.first * sizes_.group;
  const bool is_leaf = tiles.size() == 1;
  SlabPattern next(tiles.size(), std::vector<bool>(z.tile_cols()));
  const auto add_product = [&](Index i, Index k) {
    const Tile u = is_leaf ? leaves_(i, k) : expanded_(i, k);
    if (!is_leaf) graph_.submit(Expand{offset, offset}, node.table, u);
    const bool has_entries = node.pattern.has_entries(i - tiles.first, cols_of(u.view()).shifted(offset));
    for (Index j = 0; j < z.tile_cols(); ++j) {
      const bool adds = has_entries && pattern[k][j];
      graph_.submit(GemmUnlessZero{{.beta = k == tiles.first ? 0.0 : 1.0}, !adds}, u, z(k, j), z.next(i, j));
      if (adds) next[i - tiles.first][j] = true;
      if (i == tiles.end - 1) graph_.discard(z(k, j));
    }
    if (!is_leaf) graph_.discard(u);
  };
  for (Index top = tiles.first; top < tiles.end; top += block) {
    for (Index k = tiles.first; k < tiles.end; ++k) {
      for (Index i = top; i < std::min(top + block, tiles.end); ++i) add_product(i, k);
    }
  }
  std::move(next.begin(), next.end(), pattern.begin() + tiles.first);
  for (Index i = tiles.first; i < tiles.end; ++i) z.advance(i);
}

void MergeTree::discard() const {
  for (const Node& node : nodes_) graph_.discard(node.table);
  for (Index i = 0; i < sizes_.groups; ++i) graph_.discard(leaves_(i, i));
}

}  // namespace outcore
