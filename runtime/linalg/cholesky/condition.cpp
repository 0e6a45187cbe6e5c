#include "linalg/cholesky/condition.hpp"

#include "kernels/arithmetic.hpp"
#include "linalg/common/probe_tasks.hpp"

namespace outcore {

CholeskyCondition::CholeskyCondition(Graph& graph, Index order, DType dtype, double magnitude)
    : graph_(graph),
      estimate_(graph, order, dtype, estimates_two_norm_ ? magnitude : 0),
      z_(estimate_.create_probes(graph.sizing().tile, 1 / estimate_.balance())),
      y_(estimate_.create_probes(graph.sizing().tile, estimate_.balance())),
      w_(graph.create_with_tiles(z_.shape(), dtype, z_.tile_shape())),
      yy_(graph.create_tile({ConditionEstimate::probes, ConditionEstimate::probes}, dtype)),
      ww_(graph.create_tile(yy_.matrix->shape, dtype)) {}

MemoryDemand CholeskyCondition::demand(Index order, DType dtype, const SizingBasis& sizing) {
  constexpr Index probes = ConditionEstimate::probes;
  const Index side = std::min(sizing.tile, order) + probes;
  return {.task = std::max(side * side, 2 * probes * probes + 2) * size_of(dtype),
          .tiles = volume(3, tile_count(order, sizing.tile), 1)};
}

void CholeskyCondition::add(Tile l) const {
  const Index i = l.i;
  const Index j = l.j;
  const Gemm add_gram{.op_a = Op::adjoint, .beta = j == 0 ? 0.0 : 1.0};
  if (i == j) {
    graph_.submit(Trsm{}, l, y_(j, 0));
    graph_.submit(add_gram, y_(j, 0), y_(j, 0), yy_);
    graph_.submit(Trmm{.op = Op::adjoint}, l, z_(j, 0), w_(j, 0));
    graph_.discard(z_(j, 0));
  } else {
    graph_.submit(Gemm{.alpha = -1}, l, y_(j, 0), y_(i, 0));
    graph_.submit(Gemm{.op_a = Op::adjoint}, l, z_(i, 0), w_(j, 0));
  }
  if (i < z_.tile_rows() - 1) return;
  graph_.submit(add_gram, w_(j, 0), w_(j, 0), ww_);
  graph_.discard(w_(j, 0));
  graph_.discard(y_(j, 0));
}

FigureTiles CholeskyCondition::finish() const {
  FigureTiles found;
  if (estimates_two_norm_) {
    graph_.submit(EstimateDefiniteCondition{RandomProbes::variance * estimate_.scale() * estimate_.scale()},
                  ww_, yy_, found.condition.emplace(graph_.create({1, 1}, DType::f64))(0, 0));
  }
  estimate_.add_product(ww_);
  estimate_.add_inverse_product(yy_, 1);
  found.rcond = estimate_.rcond();
  return found;
}

}  // namespace outcore
