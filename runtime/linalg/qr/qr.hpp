#pragma once

#include <optional>
#include <vector>

#include "graph/workload.hpp"
#include "linalg/common/move_tasks.hpp"
#include "linalg/common/outlet.hpp"

namespace outcore {

/// The sizes that QR chooses for itself. `columns` counts those of the matrix that Q multiplies.
struct QrSizes {
  QrSizes(Shape of, DType type, SizingBasis basis);

  /// Returns the width of that matrix's panels. Beside a narrow A they take up to half a tile's bytes.
  [[nodiscard]] Index width_for(Index columns) const;
  [[nodiscard]] MemoryDemand demand(Index columns) const;

  Shape shape;
  DType dtype;
  SizingBasis sizing;
  Index height = 1;    ///< A block has this many rows. The last may have as many more as A has columns.
  Index width = 1;     ///< A panel has this many columns.
  Index resident = 1;  ///< This many panels stay on the devices while reflectors stream past them.
  /// This many successive panels lie at one place, and so share the tiles that they come from.
  Index run = 1;
  Index places = 1;
};

/// Version 1 of QR and of least squares scales the matrix as a whole, and version 2 scales each column. In
/// version 3, least squares carries B along and may do without the SVD.
inline Index qr_version(const Graph& graph) { return graph.sizing().version_of("qr", 3); }
inline bool scales_each_column(const Graph& graph) { return qr_version(graph) >= 2; }

/// Thin Householder QR as a tree, like LAPACK's geqr for tall matrices. A must be scaled to entries of about
/// 1, or come with Options::largest. It takes 2mn² − 2n³/3 flops, and up to a third more for the tree.
///     │││ → R ┐               Each block of rows is factored alone, in panels of its full height.
///     │││ → R ┼ │││ → R       The stack of their R's is factored likewise, until one block is left.
///     │││ → R ┘
class QrFactors {
 public:
  struct Options {
    Range rows;                   ///< Only these rows of A are factored.
    std::optional<Tile> largest;  ///< A is divided by this scale as it is read, and R stays scaled.
    bool keeps_q = true;
    /// Each block's reflectors are applied to this B as soon as they exist, and its tiles are freed.
    const TiledMatrix* right_side = nullptr;
  };

  /// Frees A's tiles as it takes them.
  QrFactors(Graph& graph, const TiledMatrix& a, const Options& options);

  // Each of these uses the reflectors up, and frees its operand.

  /// Q C. A C that `is_diagonal` takes half the flops.
  TiledMatrix multiply(TiledMatrix c, const Outlet& outlet, bool is_diagonal = false);
  /// Returns Qᴴ B, as LAPACK's unmqr does.
  TiledMatrix multiply_adjoint(TiledMatrix b);

  /// `sign` times the diagonal D for which Dᴴ R has a real diagonal that is not negative.
  [[nodiscard]] TiledMatrix phases(double sign = 1) const;

  TiledMatrix r;                         ///< R is min(m, n) × n, and has its zeros.
  std::optional<TiledMatrix> reflected;  ///< This is Qᴴ B for Options::right_side.

 private:
  struct Block {
    Range rows;
    Pin pin;
    TiledMatrix v;
    TiledMatrix l;
  };
  using Level = std::vector<Block>;

  [[nodiscard]] TiledMatrix create_panels(Shape shape, Index width, Pin pin) const;
  [[nodiscard]] Level split(Index rows) const;
  void factor(const Block& block, const TiledMatrix& a, const Options& options, const TiledMatrix& stack,
              Index top) const;
  template <class Body>
  void for_each_group(const Block& block, const TiledMatrix& panels, Body body) const;
  void reflect(Op op, const Block& block, Index panel, const TiledMatrix& c, Range targets) const;
  void apply_adjoint(const Block& block, const TiledMatrix& b, const TiledMatrix& stack, Index top) const;
  void discard(const Block& block) const;

  Graph& graph_;
  QrSizes sizes_;
  Index order_;  // R's triangle has this order.
  std::vector<Level> levels_;
};

/// Returns a square unitary matrix that starts with the given orthonormal columns, to rounding.
TiledMatrix complete_basis(Graph& graph, TiledMatrix columns, const Outlet& outlet);
/// Adds the needs of that, at the given order, to a workload that is complete otherwise.
void add_complete_basis(Index order, Workload& workload);

}  // namespace outcore
