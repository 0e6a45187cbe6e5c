#pragma once

#include <optional>

#include "algorithms/outlet.hpp"

namespace outcore {

struct MinimumNorm {
  TiledMatrix x;
  Tile values;  ///< A's singular values, in f64
  // 1×1 f64 matrices:
  TiledMatrix rank;
  TiledMatrix rcond;
};

/// X = op(A)⁺ B, for an A that is no wider than it is tall and whose tiles have an origin. With the adjoint,
/// B may be left out for the identity. Singular values up to `cutoff` times the largest count as zero.
///
/// A = Q R. At full rank, substitution with R keeps the digits that badly scaled columns would cost an SVD;
/// below it, R's SVD gives the minimum norm. Tasks cannot depend on the data, so both are computed and the
/// rank picks one.
MinimumNorm minimum_norm(Graph& graph, const TiledMatrix& a, Op op, std::optional<TiledMatrix> b,
                         double cutoff, const Outlet& outlet);

}  // namespace outcore
