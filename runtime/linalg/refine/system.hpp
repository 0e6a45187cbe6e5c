#pragma once

#include <optional>

#include "io/input.hpp"
#include "kernels/tile/conversion.hpp"
#include "linalg/refine/vectors.hpp"

namespace outcore {

/// A system as refinement sees it: Â = R A C for diagonal powers of two, whose factors are in single
/// precision. A itself is read anew for each product.
class ScaledSystem {
 public:
  struct Parts {
    std::shared_ptr<const Input> a;  ///< This reads A in double precision.
    std::shared_ptr<const Scales> scales;
    std::function<TiledMatrix(TiledMatrix b)> substitute;  ///< This applies Â⁻¹ through the factors.
  };

  ScaledSystem(Graph& graph, Parts parts) : graph_(graph), parts_(std::move(parts)) {}

  [[nodiscard]] Graph& graph() const { return graph_; }
  [[nodiscard]] const std::shared_ptr<const Scales>& scales() const { return parts_.scales; }
  [[nodiscard]] TiledMatrix zeros(Index columns) const;

  /// Returns Â⁻¹ R, as accurately as the factors allow.
  [[nodiscard]] TiledMatrix solve(TiledMatrix r);
  /// Returns Â Y.
  [[nodiscard]] TiledMatrix multiply(TiledMatrix y);

  /// Returns the column Σⱼ |Â(i, j)|, which the first product finds.
  [[nodiscard]] const TiledMatrix& row_sums() const { return row_sums_.value(); }
  [[nodiscard]] Index solves() const { return solves_; }

 private:
  Graph& graph_;
  Parts parts_;
  std::optional<TiledMatrix> row_sums_;
  Index solves_ = 0;
};

inline constexpr Index gmres_steps = 20;

/// D with Â D ≈ R: one cycle of flexible GMRES for each column, all in step, with the factors as the
/// preconditioner. A column stops once its residual has shrunk by its entry of `reductions`.
TiledMatrix gmres_cycle(ScaledSystem& system, TiledMatrix residuals, const std::vector<double>& reductions);

}  // namespace outcore
