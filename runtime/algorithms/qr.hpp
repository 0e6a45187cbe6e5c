#pragma once

#include <optional>
#include <vector>

#include "algorithms/outlet.hpp"
#include "kernels/moves.hpp"

namespace outcore {

/// The sizes that QR chooses for itself, from the plan's tile and the room that it leaves.
struct QrShapes {
  QrShapes(Shape of, DType type, const Room& given);

  // These are for `columns` in the matrix that Q multiplies.

  /// The width of that matrix's panels. Beside a narrow A they are wider than A's, up to half a tile's bytes.
  [[nodiscard]] Index width_for(Index columns) const;
  [[nodiscard]] Bytes largest_task(Index columns) const;
  [[nodiscard]] double tiles(Index columns) const;
  [[nodiscard]] double tasks(Index columns) const;

  Shape shape;
  DType dtype;
  Room room;
  Index height = 1;    ///< of a block of rows; the last may have the matrix's columns more
  Index width = 1;     ///< of a panel
  Index resident = 1;  ///< the panels that stay where the arithmetic runs, while reflectors stream past them
};

/// Thin Householder QR, as a tree: each block of rows is factored alone, and the stack of their R's likewise,
/// until one block is left. 2mn² − 2n³/3 flops, and up to a third more for the tree.
class QrFactors {
 public:
  struct Options {
    Range rows;                   ///< of A, which are the matrix to factor
    std::optional<Tile> largest;  ///< if A is yet to be scaled by kernels/scaling.hpp; R then stays scaled
    bool keeps_q = true;
  };

  /// Frees A's tiles as it takes them.
  QrFactors(Graph& graph, const TiledMatrix& a, const Options& options);

  // Each of these uses the reflectors up, and frees its operand.

  /// Q C. A C that `is_diagonal` takes half the flops.
  TiledMatrix multiply(TiledMatrix c, const Outlet& outlet, bool is_diagonal = false);
  /// Qᴴ B
  TiledMatrix multiply_adjoint(TiledMatrix b);

  /// `sign` times the diagonal D for which Dᴴ R has a real diagonal that is not negative.
  [[nodiscard]] TiledMatrix phases(double sign = 1) const;

  TiledMatrix r;  ///< min(m, n) × n, with its zeros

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
  QrShapes shapes_;
  Index order_;  // of R's triangle
  std::vector<Level> levels_;
};

}  // namespace outcore
