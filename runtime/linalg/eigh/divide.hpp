#pragma once

#include <vector>

#include "linalg/eigh/deflation.hpp"
#include "linalg/eigh/sizes.hpp"
#include "linalg/eigh/slab.hpp"

namespace outcore {

/// Sets `values` to the wanted eigenvalues of a tridiagonal matrix from index `first` on, by bisection as in
/// LAPACK's stebz. `largest` undoes the scaling.
void bisect(Graph& graph, Tile tridiagonal, Index first, const EighSizes& sizes, Tile largest, Tile values);

/// The eigenvectors of a real tridiagonal matrix by divide and conquer, as in LAPACK's stedc, kept as a
/// product that is never formed. The matrix must be scaled to entries of about 1. Making the tree takes O(n²)
/// flops.
///             U            Each merge of order m keeps a table of O(m) numbers that describes its U.
///         U       U
///       Q   Q   Q   Q      Each leaf keeps its vectors as a dense tile of a group's order.
class MergeTree {
 public:
  MergeTree(Graph& graph, const EighSizes& sizes);

  /// Solves the nodes that need no more than this many rows of the tridiagonal matrix, and are not solved
  /// yet.
  /// It takes over a tile in which not all rows are final.
  void grow(Tile tridiagonal, Index final_rows);

  /// Returns the root's table, whose column MergeTable::value has the eigenvalues.
  [[nodiscard]] Tile root() const { return nodes_.back().table; }

  /// z ← the eigenvectors from index `first` on. That takes 2n² flops for each column, less what deflation
  /// saves.
  void expand(Index first, VectorSlab& z) const;

  void discard() const;

 private:
  struct Node {
    Range tiles;  ///< The node spans these rows of a slab's tiles.
    Tile table;
    std::array<Tile, 2> children{};  ///< These are their tables. A leaf has none.
    MergePattern pattern{};
  };
  /// Says, for each row of a slab's tiles, which of them may have entries.
  using SlabPattern = std::vector<std::vector<bool>>;

  Tile add_nodes(Range tiles);
  void solve(Tile tridiagonal, const Node& node);
  void await_patterns();
  void multiply(const Node& node, VectorSlab& z, SlabPattern& pattern) const;

  Graph& graph_;
  const EighSizes& sizes_;
  TiledMatrix leaves_;    // The diagonal tiles hold the leaves' vectors.
  TiledMatrix expanded_;  // A tile of a node's U lives here for a moment.
  TiledMatrix work_;      // The leaves take these tiles in turn, so that they run side by side.
  std::size_t solved_ = 0;
  std::vector<Tile> early_copies_;  // They stay until the end, or the next copy would wait for their place.
  std::vector<Node> nodes_;         // Children come before their parents.
};

}  // namespace outcore
