#pragma once

#include "graph/graph.hpp"

namespace outcore {

/// Checks all the eigenvalues of a Hermitian A without their vectors: the larger of
/// |Σλ − trace A| / (n ε ‖A‖) and |Σλ² − ‖A‖²| / (n ε ‖A‖²), in the Frobenius norm. Waits for the graph.
double invariants_residual(Graph& graph, TiledMatrix a, const TiledMatrix& values);

}  // namespace outcore
