#pragma once

#include <optional>

#include "linalg/common/outlet.hpp"
#include "linalg/eigh/sizes.hpp"

namespace outcore {

struct SvdProblem {
  Shape shape;  ///< A is no wider than it is tall.
  DType dtype = DType::f64;
  Index wanted = 0;  ///< This many of the largest values are wanted.
  bool with_u = false;
  bool with_v = false;

  /// Tells whether the square part is one small tile, which goes to LAPACK's gesdd whole.
  [[nodiscard]] bool is_direct(const SizingBasis& sizing) const;
  /// `columns` counts those of the matrix that the Q of a tall A multiplies.
  [[nodiscard]] MemoryDemand demand(Index columns, const SizingBasis& sizing) const;
  [[nodiscard]] EighProblem bidiagonal() const {
    return {shape.cols, dtype, {0, wanted}, with_u || with_v, false, false};
  }
  /// The eigenvalues of [0 Aᴴ; A 0] are ±σ, with the vectors [v; ±u].
  [[nodiscard]] EighProblem doubled() const { return {2 * shape.cols, dtype, {0, wanted}, with_u || with_v}; }
};

struct Svd {
  Tile values;  ///< They are in f64, and descend.
  std::optional<TiledMatrix> u;
  std::optional<TiledMatrix> v;
};

/// The thin A = U Σ Vᴴ. A tall A is first reduced to the R of its QR, and its tiles must have an origin.
/// docs/internals/general.md has the method, and why it is backward stable.
Svd svd(Graph& graph, TiledMatrix a, const SvdProblem& problem, const Outlet& u_outlet = {},
        const Outlet& v_outlet = {});

/// A new f64 tile, with the scaling by linalg/common/scaling.hpp undone.
Tile unscale_values(Graph& graph, Tile largest, Tile scaled);

}  // namespace outcore
