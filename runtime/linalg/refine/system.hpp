#pragma once

#include <optional>

#include "graph/graph.hpp"
#include "io/input.hpp"
#include "kernels/tile/conversion.hpp"
#include "linalg/refine/columns.hpp"

namespace outcore {

/// A system as refinement sees it: Â = R A C for diagonal powers of two, whose factors are in single
/// precision. A itself is read anew for each product. Both methods wait for the graph.
class ScaledSystem {
 public:
  struct Parts {
    std::shared_ptr<const Input> a;  ///< This reads A in double precision.
    std::shared_ptr<const Scales> scales;
    std::function<TiledMatrix(TiledMatrix b)> substitute;  ///< This applies Â⁻¹ through the factors.
  };

  ScaledSystem(Graph& graph, Parts parts);

  [[nodiscard]] const Scales& scales() const { return *parts_.scales; }
  [[nodiscard]] Columns zeros(Index columns) const { return {{order_, columns}, dtype_}; }

  /// Returns Â⁻¹ R, as accurately as the factors allow.
  [[nodiscard]] Columns solve(Columns r);
  /// Returns Â Y.
  [[nodiscard]] Columns multiply(Columns y);

  /// Returns Σⱼ |Â(i, j)|, which the first product finds.
  [[nodiscard]] TileView row_sums() const { return row_sums_.value()[0]; }
  [[nodiscard]] Index solves() const { return solves_; }

 private:
  void multiply_on_cores(Columns& x, std::vector<double> weights, Columns& y);

  Graph& graph_;
  Parts parts_;
  Index order_ = parts_.a->info().shape.rows;
  DType dtype_ = parts_.a->reading().dtype;
  std::optional<Columns> row_sums_;
  Index solves_ = 0;
};

inline constexpr Index gmres_steps = 20;

/// D with Â D ≈ R: one cycle of flexible GMRES for each column, all in step, with the factors as the
/// preconditioner. A column stops once its residual has shrunk by its entry of `reductions`.
Columns gmres_cycle(ScaledSystem& system, Columns r, const std::vector<double>& reductions);

}  // namespace outcore
