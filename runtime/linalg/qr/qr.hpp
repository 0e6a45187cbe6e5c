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
  Index resident = 1;  ///< This many panels stay on the device while reflectors stream past them.
};

/// Version 1 of QR and of least squares scales the matrix as a whole, and version 2 scales each column.
inline bool scales_each_column(const Graph& graph) { return graph.sizing().version_of("qr", 2) >= 2; }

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

  TiledMatrix r;  ///< R is min(m, n) × n, and has its zeros.

 private:
  struct Block {
    Range rows;
    TiledMatrix v;
    TiledMatrix l;
  };
  using Level = std::vector<Block>;

  [[nodiscard]] TiledMatrix create_panels(Shape shape, Index width) const;
  [[nodiscard]] Level split(Index rows) const;
  void factor(const Block& block, const TiledMatrix& a, const Options& options, const TiledMatrix& stack,
              Index top) const;
  template <class Body>
  void for_each_group(const TiledMatrix& panels, Body body) const;
  void reflect(Op op, const Block& block, Index panel, const TiledMatrix& c, Range targets) const;
  void discard(const Block& block) const;

  Graph& graph_;
  QrSizes sizes_;
  Index order_;  // R's triangle has this order.
  std::vector<Level> levels_;
};

}  // namespace outcore
