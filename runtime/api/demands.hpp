#pragma once

#include "algorithms/condition.hpp"
#include "algorithms/qr.hpp"
#include "algorithms/svd.hpp"
#include "kernels/general/singular.hpp"
#include "kernels/spectral/tridiagonal.hpp"
#include "plan/plan.hpp"

// What the algorithms with work space of their own ask of the plan.

namespace outcore {

/// `Shapes` is LuShapes or QrShapes.
template <class Shapes>
Demand demand_of(const Shapes& shapes, Index columns) {
  return {
      .task = shapes.largest_task(columns), .tiles = shapes.tiles(columns), .tasks = shapes.tasks(columns)};
}

inline Demand demand_of(const EighProblem& problem, const Room& room) {
  const EighShapes shapes(problem, room);
  const bool merges = problem.with_vectors && !shapes.is_direct;
  return {.task = shapes.largest_task(),
          .heap = merges ? problem.order * merge_bytes_per_row : 0,
          .tiles = shapes.tiles(),
          .tasks = shapes.tasks()};
}

/// `columns` are those that the Q of a tall matrix multiplies.
inline Demand demand_of(const SvdProblem& problem, Index columns, const Room& room) {
  const Index n = problem.shape.cols;
  const Demand tall = demand_of(QrShapes(problem.shape, problem.dtype, room), columns) +
                      Demand{.task = 4 * n * Bytes{sizeof(double)}};
  if (problem.is_direct(room))
    return tall + Demand{.task = (3 * n + 2) * n * size_of(problem.dtype),
                         .heap = SolveSmallSvd::heap(n) * size_of(problem.dtype)};
  return tall + demand_of(problem.doubled(), room) +
         demand_of(QrShapes({n, problem.wanted}, problem.dtype, room), problem.wanted);
}

inline Demand demand_of_cholesky_condition(Index order, DType dtype, const Room& room) {
  constexpr Index probes = ConditionEstimate::probes;
  const Index tile = std::min(room.tile, order);
  return {.task = std::max((tile + probes) * (tile + probes), 2 * probes * probes + 2) * size_of(dtype),
          .tiles = volume(3, tile_count(order, room.tile), 1)};
}

}  // namespace outcore
