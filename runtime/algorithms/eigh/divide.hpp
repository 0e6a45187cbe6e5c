#pragma once

#include <vector>

#include "algorithms/eigh/shapes.hpp"
#include "algorithms/eigh/slab.hpp"

namespace outcore {

/// The eigenvectors of a tridiagonal matrix by divide and conquer, as a product that is never formed: dense
/// leaves, and for each merge a table of O(m) numbers. Making the tree takes O(n²) flops.
class MergeTree {
 public:
  MergeTree(Graph& graph, Tile tridiagonal, const EighShapes& shapes);

  /// Its column MergeTable::value has the eigenvalues.
  [[nodiscard]] Tile root() const { return nodes_.back().table; }

  /// z ← the eigenvectors from index `first` on. 2n² flops for each column.
  void expand(Index first, Slab& z) const;

  void discard() const;

 private:
  struct Node {
    Range tiles;  ///< its rows, in tiles of a slab
    Tile table;
  };

  Tile solve(Tile tridiagonal, Range tiles);
  void multiply(const Node& node, Slab& z) const;

  Graph& graph_;
  const EighShapes& shapes_;
  TiledMatrix leaves_;    // their vectors, on the diagonal
  TiledMatrix expanded_;  // tiles of a node's U, each for a moment
  Tile work_;
  std::vector<Node> nodes_;  // children before their parents
};

}  // namespace outcore
