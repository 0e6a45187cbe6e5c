#pragma once

#include <cstdint>

#include "kernels/blas.hpp"
#include "kernels/tile/batch.hpp"
#include "outcore/error.hpp"

namespace outcore {

struct Findings;
class ResidueArithmetic;
struct TileEvaluation;
struct TileExport;
struct TwoBitColumns;

/// The plan gives each GPU stream at least this workspace, and our own CUDA kernels use no more.
inline constexpr Bytes least_gpu_workspace = Bytes{256} * 1024;

inline constexpr Index householder_columns = 16;
inline constexpr Index widest_band = 512;

/// Tells whether a GPU's Device::reflect has a kernel for this band that beats a dense product.
constexpr bool gpu_reflects_in_blocks(DType dtype, Index band) {
  return band == 64 || band == 128 || (band == 256 && !is_complex(dtype));
}

/// Up to this width, a GPU's registers hold a block of the band while it chases a bulge.
constexpr Index widest_fast_band(DType dtype) { return dtype == DType::c128 ? 64 : 128; }

struct SweepRange {
  static constexpr Index most = 8192;

  Index first = 0;
  Index count = 0;
  int threads = 1;  ///< Only the host uses these.
};

/// Row `to` gets what row `from` had before its batch of moves began.
struct RowMove {
  static constexpr Index batch = 512;

  std::int32_t to = 0;
  std::int32_t from = 0;
};

/// A vendor's routine for a whole small matrix has not converged, or wants more memory than was planned. The
/// job is then run again with the matrix in several tiles, which takes Outcore's own method.
struct VendorGaveUp : Error {
  VendorGaveUp(const std::string& reason, Index size) : Error(ErrorKind::numerical, reason), order(size) {}
  Index order;
};

/// Tile arithmetic on one CPU core or one GPU stream. A GPU call returns once it is queued.
class Device : public Blas {
 public:
  /// Does gemm() on each member of c, with the members of a and b that have the same index.
  virtual void gemm_batch(Op op_a, Op op_b, Scalar alpha, Batch a, Batch b, Scalar beta, Batch c) = 0;

  /// c ← α op(l) b on the left, α b op(l) on the right.
  virtual void trmm(Side side, Op op, Scalar alpha, TileView l, TileView b, TileView c) = 0;

  /// a ← its Cholesky factor. `status`, in the same memory, gets 0 or the order of the first leading
  /// minor that is not positive.
  virtual void potrf(TileView a, std::int32_t* status) = 0;

  /// a ← the L and U of its partial pivoting, for a.rows ≥ a.cols. Step j swaps rows j and pivots[j] − 1, and
  /// a zero pivot is left in U. `pivots`, in the same memory, has one spare entry; `work` has
  /// DeviceProfile::getrf_workspace() entries.
  virtual void getrf(TileView a, std::int64_t* pivots, TileView work) = 0;

  /// Applies `count` moves, in the same memory, batch by batch; or undoes them. Each batch is a permutation.
  virtual void move_rows(const RowMove* moves, Index count, bool undo, TileView a) = 0;

  /// The f64 column `largest` gets, for each column j of a, the largest real or imaginary part among its
  /// first `height` + j rows.
  virtual void measure_columns(TileView a, Index height, TileView largest) = 0;
  virtual void fill(double value, TileView a) = 0;
  virtual void copy(TileView from, TileView to) = 0;
  /// to ← to + from
  virtual void add(TileView from, TileView to) = 0;
  /// Multiplies a by each of the two f64 numbers in `factors`, in turn.
  virtual void scale(TileView factors, TileView a) = 0;
  /// a ← the block that the codes stand for.
  virtual void decode(const TwoBitColumns& codes, TileView a) = 0;

  // kernels/portable/formula.hpp and gpu_array.hpp describe these two jobs. What they notice goes to
  // findings(), where the host can read it once they have run.
  virtual void evaluate(const TileEvaluation& job) = 0;
  virtual void export_tile(const TileExport& job) = 0;
  virtual Findings& findings() = 0;

  /// Only a GPU has this, and kernels/portable/residues.hpp describes it.
  virtual ResidueArithmetic* residues() { return nullptr; }

  // The eigensolver's steps. A reflector is I − v vᴴ with ‖v‖² = 2 or v = 0, and the entries of the matrix
  // are scaled to about 1.

  /// a = H₀ H₁ ⋯ r, for a.cols ≤ min(a.rows, householder_columns). Column j of a gets Hⱼ's v, which is zero
  /// above row j. Only the upper triangle of r is written.
  virtual void householder(TileView a, TileView r) = 0;

  virtual void factor_panels(const PanelBatch& job) = 0;

  /// Bulge chasing on a band of width b ≤ widest_band, whose 2b × n tile has entry (i, j) at (i − j, j).
  /// Sweep s makes column s − 1 tridiagonal, with reflectors on b rows each, from row s to the end. Unless
  /// `reflectors` is empty, its column s − first gets their vectors, one after the other.
  virtual void chase(TileView band, SweepRange sweeps, TileView reflectors) = 0;

  /// Does as chase() on a lower band of width b ≤ widest_fast_band(), whose 3b × n tile has entry (i, j) at
  /// (b + i − j, j). The band becomes lower bidiagonal. `left` gets the reflectors that act on its rows, and
  /// `right` those that act on its columns.
  virtual void chase_to_bidiagonal(TileView band, SweepRange sweeps, TileView left, TileView right) = 0;

  /// Applies the square block v of chase()'s reflectors, of length b, to top stacked on bottom: its last
  /// column first, and column s to the rows from s on. v's order is at most widest_band, or 32 if b < 16.
  virtual void reflect(Index b, TileView v, TileView top, TileView bottom) = 0;

  /// The f64 column `values` gets the eigenvalues from index `first` on, to the precision of `precision`.
  /// kernels/portable/sturm.hpp describes `tridiagonal`.
  virtual void bisect(TileView tridiagonal, Index first, DType precision, TileView values) = 0;

  /// u ← the block at (row, col) of the matrix that kernels/portable/merge_table.hpp describes.
  virtual void expand(TileView table, Index row, Index col, TileView u) = 0;

  /// The eigenvalues of a Hermitian a, ascending and of a's real type. a gets the vectors, or is destroyed.
  /// `work` is a column of DeviceProfile::eigh_workspace() entries, and `status` gets 0 if the iteration
  /// converged.
  virtual void eigh(TileView a, bool with_vectors, TileView values, TileView work, std::int32_t* status) = 0;
};

}  // namespace outcore
