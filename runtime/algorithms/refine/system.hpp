#pragma once

#include <optional>

#include "graph/graph.hpp"
#include "kernels/columns.hpp"
#include "kernels/precision.hpp"

namespace outcore {

/// A system as refinement sees it: Â = R A C for diagonal powers of two, whose factors are in single
/// precision. A itself is read anew for each product. Both methods wait for the graph.
class ScaledSystem {
 public:
  struct Parts {
    Index order = 0;
    DType dtype = DType::f64;  ///< of double precision
    Structure structure = Structure::general;
    std::function<void(TileView)> read;  ///< a square block of A: on the diagonal, or off it
    std::shared_ptr<const Scales> scales;
    std::function<TiledMatrix(TiledMatrix b)> substitute;  ///< Â⁻¹ B, by the factors
  };

  ScaledSystem(Graph& graph, Parts parts);

  [[nodiscard]] const Scales& scales() const { return *parts_.scales; }
  [[nodiscard]] Columns zeros(Index columns) const { return {{parts_.order, columns}, parts_.dtype}; }

  /// About Â⁻¹ R.
  [[nodiscard]] Columns solve(Columns r);
  /// Â Y.
  [[nodiscard]] Columns multiply(Columns y);

  /// Σⱼ |Â(i, j)|, from the first product on.
  [[nodiscard]] TileView row_sums() const { return row_sums_.value()[0]; }
  [[nodiscard]] Index solves() const { return solves_; }

 private:
  Graph& graph_;
  Parts parts_;
  std::optional<Columns> row_sums_;
  Index solves_ = 0;
};

}  // namespace outcore
