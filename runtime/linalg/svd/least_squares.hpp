#pragma once

#include "kernels/tile/conversion.hpp"
#include "linalg/common/figures.hpp"
#include "linalg/common/outlet.hpp"

namespace outcore {

/// The powers of two by which minimum_norm() keeps its work in range, however far apart the columns of A are
/// in scale. With A = Â D and B = B̂ F, the largest entry in each column of Â and of B̂ lies in [1, 2), and d
/// is the largest entry of D. F is the identity for the adjoint problem.
struct MinimumNormScales {
  /// Takes the exponent of the largest entry in each column, which is exponent_of_zero for a column of zeros.
  static MinimumNormScales of(const Scales::Exponents& of_a, const Scales::Exponents& of_b, Op op);

  Scales a;            ///< This takes A to Â.
  Scales b;            ///< This takes B to B̂.
  Scales r;            ///< This takes the R of Â to that of A / d, whose SVD is computed.
  Scales probes;       ///< This has r's exponents on its rows, for the columns that R multiplies.
  Scales values;       ///< This takes that SVD's values to those of A.
  Scales substituted;  ///< D⁻¹ (·) F acts on the substitution's result, or for the adjoint on its right side.
  Scales truncated;  ///< (·) F / d acts on the solution by the SVD.
};

struct MinimumNorm {
  TiledMatrix x;
  Tile values;  ///< These are A's singular values, in f64.
  FigureTiles figures;
};

/// X = op(A)⁺ B, for an A that is no wider than it is tall and whose tiles have an origin. With the adjoint,
/// B may be left out for the identity. Singular values up to `cutoff` times the largest count as zero.
///
/// A = Q R. At full rank, substitution with R keeps the digits that badly scaled columns would cost an SVD;
/// below it, R's SVD gives the minimum norm. Tasks cannot depend on the data, so both are computed and the
/// rank picks one.
///
/// With `expects_full_rank` there is no SVD, and a task throws MethodFailed unless a bound on R's condition
/// number shows full rank. The result then has no singular values, and its rcond is an estimate.
///
/// With `scales`, `a` and `b` hold Â and B̂. Without, as in version 1 of the algorithm,
/// A is scaled as a whole.
MinimumNorm minimum_norm(Graph& graph, const TiledMatrix& a, Op op, std::optional<TiledMatrix> b,
                         double cutoff, bool expects_full_rank,
                         const std::shared_ptr<const MinimumNormScales>& scales, const Outlet& outlet);

}  // namespace outcore
