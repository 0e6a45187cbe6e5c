#pragma once

#include "algorithms/eigh/eigh.hpp"
#include "kernels/checks.hpp"

namespace outcore {

/// As eigh(), for A v = λ B v with a positive definite B, where Vᴴ B V = I. That adds 5n³/3 flops, and n² for
/// each vector. If B is not definite, `check` throws before any work on A is submitted.
std::optional<TiledMatrix> generalized_eigh(Graph& graph, TiledMatrix a, TiledMatrix b,
                                            const CheckPotrf& check, const EighProblem& problem,
                                            const EighOutlets& outlets);

}  // namespace outcore
