#pragma once

#include <optional>

#include "algorithms/eigh/shapes.hpp"
#include "algorithms/outlet.hpp"

namespace outcore {

struct SvdProblem {
  Shape shape;  ///< no wider than it is tall
  DType dtype = DType::f64;
  Index wanted = 0;  ///< the largest values
  bool with_u = false;
  bool with_v = false;

  /// The square part goes to LAPACK whole if it is one small tile on the cores.
  [[nodiscard]] bool is_direct(const Room& room) const {
    return !room.on_gpu && shape.cols <= std::min<Index>(room.tile, 2048);
  }
  /// Otherwise this is solved: the eigenvalues of [0 Aᴴ; A 0] are ±σ, with the vectors [v; ±u].
  [[nodiscard]] EighProblem doubled() const { return {2 * shape.cols, dtype, {0, wanted}, with_u || with_v}; }
};

struct Svd {
  Tile values;  ///< f64, descending
  std::optional<TiledMatrix> u;
  std::optional<TiledMatrix> v;
};

/// The thin A = U Σ Vᴴ. A tall A is first reduced to the R of its QR, and its tiles must have an origin.
/// docs/general.md has the method, and why it is backward stable.
Svd svd(Graph& graph, TiledMatrix a, const SvdProblem& problem, const Outlet& u_outlet = {},
        const Outlet& v_outlet = {});

/// A new f64 tile, with the scaling by kernels/scaling.hpp undone.
Tile unscale_values(Graph& graph, Tile largest, Tile scaled);

}  // namespace outcore
