#pragma once

#include "linalg/svd/svd.hpp"

// These are the methods for a square matrix, which they free. docs/internals/general.md explains them.

namespace outcore {

struct SvdOutlets {
  const Outlet& u;
  const Outlet& v;
};

/// Reduces A to a bidiagonal matrix, whose vectors come from a tridiagonal one as in LAPACK's gesvdx.
Svd svd_by_bidiagonal(Graph& graph, const TiledMatrix& a, const SvdProblem& problem, SvdOutlets outlets);

/// Gives [0 Aᴴ; A 0] to the eigensolver. That suits a matrix so small that this is one tile, and checkpoints
/// with band_version() 1 need it at any size.
Svd svd_by_doubling(Graph& graph, const TiledMatrix& a, const SvdProblem& problem, SvdOutlets outlets);

/// Returns an orthonormal basis that is close to `sign` times these rows of x, column by column, and frees
/// them.
TiledMatrix orthonormalize(Graph& graph, const TiledMatrix& x, Range rows, double sign, const Outlet& outlet);

}  // namespace outcore
