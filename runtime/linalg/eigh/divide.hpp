#pragma once

#include <vector>

#include "linalg/eigh/sizes.hpp"
#include "linalg/eigh/slab.hpp"

namespace outcore {

/// The eigenvectors of a real tridiagonal matrix by divide and conquer, as in LAPACK's stedc, kept as a
/// product that is never formed. The matrix must be scaled to entries of about 1. Making the tree takes O(n²)
/// flops.
///             U            Each merge of order m keeps a table of O(m) numbers that describes its U.
///         U       U
///       Q   Q   Q   Q      Each leaf keeps its vectors as a dense tile of a group's order.
class MergeTree {
 public:
  MergeTree(Graph& graph, Tile tridiagonal, const EighSizes& sizes);

  /// Returns the root's table, whose column MergeTable::value has the eigenvalues.
  [[nodiscard]] Tile root() const { return nodes_.back().table; }

  /// z ← the eigenvectors from index `first` on. 2n² flops for each column.
  void expand(Index first, VectorSlab& z) const;

  void discard() const;

 private:
  struct Node {
    Range tiles;  ///< The node spans these rows of a slab's tiles.
    Tile table;
  };

  Tile solve(Tile tridiagonal, Range tiles);
  void multiply(const Node& node, VectorSlab& z) const;

  Graph& graph_;
  const EighSizes& sizes_;
  TiledMatrix leaves_;    // The diagonal tiles hold the leaves' vectors.
  TiledMatrix expanded_;  // A tile of a node's U lives here for a moment.
  Tile work_;
  std::vector<Node> nodes_;  // Children come before their parents.
};

}  // namespace outcore
