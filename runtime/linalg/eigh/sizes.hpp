#pragma once

#include "graph/graph.hpp"
#include "graph/workload.hpp"

namespace outcore {

struct EighProblem {
  Index order = 0;
  DType dtype = DType::f64;
  Range indices;  ///< These eigenvalues are wanted, counted in ascending order.
  bool with_vectors = false;
  bool descending = false;  ///< The largest of them comes first.
};

/// The sizes that the eigensolver chooses for itself.
struct EighSizes : EighProblem {
  EighSizes(const EighProblem& problem, SizingBasis basis);

  /// A step of the band reduction factors its columns in a tile of this shape. For vectors it holds a group.
  [[nodiscard]] Shape panel() const { return {groups * group + 2 * band, with_vectors ? group : band}; }
  /// One task of bulge chasing leaves its reflectors in a tile of this shape.
  [[nodiscard]] Shape chased() const { return {groups * group, with_vectors ? sweeps_per_task : 0}; }

  /// Returns a matrix of square tiles of a group's size that covers the order and is `across` tiles wide.
  [[nodiscard]] TiledMatrix create_blocks(Graph& graph, Index across) const {
    return graph.create_with_tiles({groups * group, across * group}, dtype, {group, group});
  }

  /// Returns how many of the matrix's tiles fit in the device's memory beside the band reduction's thin ones.
  [[nodiscard]] Index staying_tiles() const;
  [[nodiscard]] MemoryDemand demand() const;

  SizingBasis sizing;
  Index wanted = indices.size();
  bool is_direct = false;  ///< The matrix is one small tile, which goes to the vendor's heevd whole.
  /// This power of two counts the reflectors in a block, the rows in a tile of vectors, and those of a leaf.
  Index group = 1;
  Index groups = 1;
  Index band = 1;             ///< The band's width is a power of two, no larger than `group`.
  Index sweeps_per_task = 1;  ///< A sweep chases the bulge of one column down the whole band.
  Index bisections_per_task = 1;
  Index slab = 1;                   ///< This many vectors are made at once.
  Index slab_tile = 1;              ///< Their tiles have this many columns.
  bool forms_dense_blocks = false;  ///< The chase's reflectors are multiplied out, and applied by GEMM.
  Index direct_workspace = 0;
  Index leaf_workspace = 0;

 private:
  void propose();
  [[nodiscard]] Bytes largest_task() const;
};

}  // namespace outcore
