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
  /// For any other matrix, the same stages find singular values, by way of a bidiagonal matrix.
  bool is_hermitian = true;
};

/// Version 1 has no wide band, and takes the SVD from a Hermitian matrix of twice the order.
inline Index band_version(const SizingBasis& sizing) { return sizing.version_of("band", 2); }

/// The sizes that the eigensolver chooses for itself.
struct EighSizes : EighProblem {
  EighSizes(const EighProblem& problem, SizingBasis basis);

  /// A step of the band reduction factors its columns in a tile of this shape. For vectors it holds a group.
  [[nodiscard]] Shape panel() const { return {groups * group + 2 * band, with_vectors ? group : band}; }
  /// One task of bulge chasing leaves its reflectors in a tile of this shape.
  [[nodiscard]] Shape chased() const { return {groups * group, with_vectors ? sweeps_per_task : 0}; }

  [[nodiscard]] Shape chased_band() const { return {(is_hermitian ? 2 : 3) * band, order}; }
  /// One task of the narrowing leaves its reflectors in a tile of this shape.
  [[nodiscard]] Shape narrowed() const { return {order + wide_band, with_vectors ? narrowed_per_task : 0}; }
  /// A matrix that is not Hermitian has different reflectors on its two sides.
  [[nodiscard]] Index sides() const { return is_hermitian ? 1 : 2; }
  /// The first stage reduces the matrix to a band of this width.
  [[nodiscard]] Index first_band() const { return std::max(band, wide_band); }

  /// Returns the sizes for the tridiagonal matrix of twice the order that stands for a bidiagonal one.
  [[nodiscard]] EighSizes doubled() const;

  /// Returns a matrix of square tiles of a group's size that covers the order and is `across` tiles wide.
  [[nodiscard]] TiledMatrix create_blocks(Graph& graph, Index across) const {
    return graph.create_with_tiles({groups * group, across * group}, dtype, {group, group});
  }

  /// Returns the bytes of the thin matrices that the first stage keeps beside the matrix.
  [[nodiscard]] Bytes thin_bytes() const;
  /// Returns how many of the matrix's tiles fit in the devices' memories beside the thin matrices.
  [[nodiscard]] Index staying_tiles() const;
  [[nodiscard]] MemoryDemand demand() const;

  SizingBasis sizing;
  Distribution distribution = sizing.decided_distribution();
  Index wanted = indices.size();
  bool is_direct = false;  ///< The matrix is one small tile, which goes to the vendor's heevd whole.
  /// This power of two counts the reflectors in a block, the rows in a tile of vectors, and those of a leaf.
  Index group = 1;
  Index groups = 1;
  Index band = 1;  ///< The band's width is a power of two, no larger than `group`.
  /// Unless this multiple of `group` is 0, a band so wide is made first, and then narrowed.
  Index wide_band = 0;
  Index narrowed_per_task = 1;  ///< One task narrows this many columns.
  Index delay = 0;  ///< Unless this is 0, the updates of so many columns are gathered, and applied at once.
  Index sweeps_per_task = 1;  ///< A sweep chases the bulge of one column down the whole band.
  Index bisections_per_task = 1;
  Index slab = 1;                   ///< This many vectors are made at once.
  Index slab_tile = 1;              ///< Their tiles have this many columns.
  bool forms_dense_blocks = false;  ///< The chase's reflectors are multiplied out, and applied by GEMM.
  Index direct_workspace = 0;
  Index leaf_workspace = 0;

 private:
  void propose(bool is_latest);
  void propose_widths(bool may_narrow);
  void propose_delay();
  [[nodiscard]] Bytes narrowing_task() const;
  [[nodiscard]] Bytes largest_task() const;
};

}  // namespace outcore
