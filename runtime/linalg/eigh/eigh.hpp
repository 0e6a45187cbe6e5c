#pragma once

#include <functional>
#include <optional>

#include "graph/graph.hpp"
#include "linalg/common/check_tasks.hpp"
#include "linalg/common/outlet.hpp"
#include "linalg/eigh/sizes.hpp"

namespace outcore {

struct EighOutlets {
  /// Sees the eigenvalues, in order in one f64 tile, before the work on the vectors is submitted.
  std::function<void(Tile)> on_values;
  Outlet vectors;
  /// If this is set, it sees all the eigenvalues and picks the places of those that go on to the outlets. A
  /// dry run takes all.
  std::function<Range(const std::vector<double>&)> pick;
  std::string_view picked_by;  ///< Each pick of a program needs a name of its own.
};

/// Finds the eigenvalues of a finite Hermitian A and, if wanted, its orthonormal eigenvectors as columns,
/// like LAPACK's heevd_2stage. It takes 4n³/3 flops, and 6n² to 8n² for each vector.
std::optional<TiledMatrix> eigh(Graph& graph, TiledMatrix a, const EighProblem& problem,
                                const EighOutlets& outlets);

/// Returns the eigenvalues of a scaled matrix that is a band of EighSizes' width already. `largest` undoes
/// the scaling.
Tile band_eigenvalues(Graph& graph, Tile band, Tile largest, const EighProblem& problem);

/// Solves A v = λ B v for a positive definite B, with Vᴴ B V = I, as LAPACK's hegv does. That adds 5n³/3
/// flops to eigh(), and n² for each vector. If B is not definite, `check` throws before any work on A is
/// submitted.
std::optional<TiledMatrix> generalized_eigh(Graph& graph, TiledMatrix a, TiledMatrix b,
                                            const CheckPotrf& check, const EighProblem& problem,
                                            const EighOutlets& outlets);

/// The directions in which a metric's eigenvalues are at most `rcond` times its largest are left out.
struct MetricCutoff {
  std::string name;
  double rcond = 0;
  /// Takes the number of directions that stay, and gives the problem to solve in them.
  std::function<EighProblem(Index rank)> problem_of_rank;
};

/// Solves A v = λ B v for a positive semidefinite B, within the span of the eigenvectors of B that pass the
/// cutoff. Chemists call this canonical orthogonalization. It adds an eigh() of B and up to 5n³ flops.
std::optional<TiledMatrix> truncated_eigh(Graph& graph, TiledMatrix a, TiledMatrix b,
                                          const MetricCutoff& cutoff, const EighOutlets& outlets);

/// Checks all the eigenvalues of a Hermitian A without their vectors: the larger of
/// |Σλ − trace A| / (n ε ‖A‖) and |Σλ² − ‖A‖²| / (n ε ‖A‖²), in the Frobenius norm. Waits for the graph.
double invariants_residual(Graph& graph, TiledMatrix a, const TiledMatrix& values);

}  // namespace outcore
