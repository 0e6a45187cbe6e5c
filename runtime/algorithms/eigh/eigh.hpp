#pragma once

#include <functional>
#include <optional>

#include "algorithms/eigh/shapes.hpp"
#include "algorithms/outlet.hpp"

namespace outcore {

struct EighOutlets {
  /// Sees the eigenvalues, ascending in one f64 tile, before the work on the vectors is submitted.
  std::function<void(Tile)> on_values;
  Outlet vectors;
};

/// The eigenvalues of a Hermitian A and, if wanted, its orthonormal eigenvectors as columns.
/// 4n³/3 flops, and 6n² to 8n² for each vector.
std::optional<TiledMatrix> eigh(Graph& graph, TiledMatrix a, const EighProblem& problem,
                                const EighOutlets& outlets);

/// The same from its third stage on, without vectors: `band` is a scaled matrix's, of EighShapes' width, and
/// `largest` undoes the scaling. Returns the values.
Tile band_eigenvalues(Graph& graph, Tile band, Tile largest, const EighProblem& problem);

}  // namespace outcore
