#include "linalg/eigh/divide.hpp"

#include "kernels/arithmetic.hpp"
#include "linalg/eigh/tridiagonal_tasks.hpp"

namespace outcore {

MergeTree::MergeTree(Graph& graph, Tile tridiagonal, const EighSizes& sizes)
    : graph_(graph),
      sizes_(sizes),
      leaves_(sizes.create_blocks(graph, sizes.groups)),
      expanded_(sizes.create_blocks(graph, sizes.groups)),
      work_(graph.create_workspace(sizes.leaf_workspace, DType::f64)) {
  solve(tridiagonal, {0, sizes.groups});
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is the logarithm of the order
Tile MergeTree::solve(Tile tridiagonal, Range tiles) {
  const Index group = sizes_.group;
  const Range rows = Range{tiles.first * group, tiles.end * group}.within({0, sizes_.order});
  const Tile table = graph_.create_tile(node_shape(rows.size()), DType::f64);
  if (tiles.size() == 1) {
    graph_.submit(SolveLeaf{rows.first}, tridiagonal, work_, table, leaves_(tiles.first, tiles.first));
    graph_.discard(work_);
  } else {
    const Index middle = tiles.first + tiles.size() / 2;
    const Tile left = solve(tridiagonal, {tiles.first, middle});
    const Tile right = solve(tridiagonal, {middle, tiles.end});
    // The nodes of one depth run side by side, and share the cores by their size.
    const auto threads = static_cast<int>(ceil_div(sizes_.sizing.threads * tiles.size(), sizes_.groups));
    graph_.submit(Merge{middle * group, threads}, tridiagonal, left, right, table);
  }
  nodes_.push_back({tiles, table});
  return table;
}

void MergeTree::expand(Index first, VectorSlab& z) const {
  for (Index i = 0; i < z.tile_rows(); ++i) {
    for (Index j = 0; j < z.tile_cols(); ++j) graph_.submit(Expand{.right = first}, root(), z(i, j));
  }
  std::for_each(nodes_.rbegin() + 1, nodes_.rend(), [&](const Node& node) { multiply(node, z); });
}

// Multiplies the node's rows of Z by U from the left. Z's old tiles are read once for each block of new ones,
// and the new tiles of a block do not wait for each other.
void MergeTree::multiply(const Node& node, VectorSlab& z) const {
  constexpr Index block = 4;
  const Range tiles = node.tiles;
  const Index offset = -tiles.first * sizes_.group;
  const bool is_leaf = tiles.size() == 1;
  for (Index top = tiles.first; top < tiles.end; top += block) {
    for (Index k = tiles.first; k < tiles.end; ++k) {
      for (Index i = top; i < std::min(top + block, tiles.end); ++i) {
        const Tile u = is_leaf ? leaves_(i, k) : expanded_(i, k);
        if (!is_leaf) graph_.submit(Expand{offset, offset}, node.table, u);
        for (Index j = 0; j < z.tile_cols(); ++j) {
          graph_.submit(Gemm{.beta = k == tiles.first ? 0.0 : 1.0}, u, z(k, j), z.next(i, j));
          if (i == tiles.end - 1) graph_.discard(z(k, j));
        }
        if (!is_leaf) graph_.discard(u);
      }
    }
  }
  for (Index i = tiles.first; i < tiles.end; ++i) z.advance(i);
}

void MergeTree::discard() const {
  for (const Node& node : nodes_) graph_.discard(node.table);
  for (Index i = 0; i < sizes_.groups; ++i) graph_.discard(leaves_(i, i));
}

}  // namespace outcore
