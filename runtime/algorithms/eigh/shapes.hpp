#pragma once

#include "graph/graph.hpp"
#include "kernels/moves.hpp"

// The sizes that the eigensolver chooses for itself, from the plan's tile and the room that it leaves.

namespace outcore {

struct EighProblem {
  Index order = 0;
  DType dtype = DType::f64;
  Range indices;  ///< of the eigenvalues that are wanted, in ascending order
  bool with_vectors = false;
};

/// Up to here, a matrix that is one tile goes to LAPACK or cuSOLVER whole.
constexpr Index largest_direct_order(bool on_gpu) { return on_gpu ? 4096 : 512; }

struct EighShapes {
  EighShapes(const EighProblem& problem, const Room& given);

  /// The tile in which a step of the reduction to a band factors its columns. For vectors, it gathers a
  /// group.
  [[nodiscard]] Shape panel() const { return {groups * group + 2 * band, with_vectors ? group : band}; }
  /// The tile in which one task of bulge chasing leaves its reflectors.
  [[nodiscard]] Shape chased() const { return {groups * group, with_vectors ? sweeps : 0}; }

  /// A matrix of square tiles of a group's size, `across` of them wide and as many high as cover the order.
  [[nodiscard]] TiledMatrix create_blocks(Graph& graph, Index across) const {
    return graph.create_with_tiles({groups * group, across * group}, dtype, {group, group});
  }

  /// Whether, with a band of this width, the way back through the chase has a kernel that beats dense blocks.
  [[nodiscard]] bool reflects_in_blocks(Index width) const;

  /// How many of the matrix's tiles fit where the arithmetic runs, beside the thin ones of the reduction.
  [[nodiscard]] Index staying_tiles() const;

  /// The bytes of the operands of the largest task.
  [[nodiscard]] Bytes largest_task() const;
  [[nodiscard]] double tiles() const;
  [[nodiscard]] double tasks() const;

  Index order;
  DType dtype;
  Index wanted;
  bool with_vectors;
  Room room;

  bool is_direct;
  /// A power of two: the reflectors in a block, the rows in a tile of vectors, and the order of a leaf.
  Index group;
  Index groups;
  Index band;           ///< a power of two, no more than `group`
  Index sweeps;         ///< in one task; a multiple of `group`
  Index slab = 1;       ///< the vectors that are made at once
  Index slab_tile = 1;  ///< the columns of their tiles
  Index bisections;     ///< in one task
};

}  // namespace outcore
