#include "algorithms/condition.hpp"

#include <cmath>

#include "kernels/arithmetic.hpp"
#include "kernels/probes.hpp"

namespace outcore {

namespace {

double balance_for(double magnitude, const Room& room) {
  constexpr int harmless = 32;
  const int exponent = magnitude > 0 && std::isfinite(magnitude) ? std::ilogb(magnitude) : 0;
  return room.guards_accuracy() && std::abs(exponent) > harmless ? std::ldexp(1.0, exponent / 2) : 1;
}

}  // namespace

ConditionEstimate::ConditionEstimate(Graph& graph, Index order, DType dtype, double magnitude)
    : graph_(graph),
      order_(order),
      dtype_(dtype),
      scale_(1 / std::sqrt(std::max<Index>(order, 1))),
      balance_(balance_for(magnitude, graph.room())) {}

TiledMatrix ConditionEstimate::create_probes(Index height, double factor) const {
  return graph_.create_with_tiles({order_, probes}, dtype_, {height, probes},
                                  erase(RandomProbes{scale_ * factor}));
}

void ConditionEstimate::add_left_product(Tile product) const {
  graph_.submit(AddToNorm{1 / (balance_ * scale_ * std::sqrt(RandomProbes::variance * probes))}, product,
                norm_(0, 0));
  graph_.discard(product);
}

void ConditionEstimate::add_two_sided(Tile product, double weight, Tile norm) const {
  graph_.submit(
      AddToNorm{weight / (scale_ * scale_ * RandomProbes::variance * std::sqrt(probes * (probes - 1))), true},
      product, norm);
  graph_.discard(product);
}

TiledMatrix ConditionEstimate::rcond() const {
  TiledMatrix result = graph_.create({1, 1}, DType::f64);
  graph_.submit(Reciprocal{}, norm_(0, 0), inverse_norm_(0, 0), result(0, 0));
  return result;
}

CholeskyCondition::CholeskyCondition(Graph& graph, Index order, DType dtype, double magnitude)
    : graph_(graph),
      estimate_(graph, order, dtype, magnitude),
      z_(estimate_.create_probes(graph.room().tile, 1 / estimate_.balance())),
      y_(estimate_.create_probes(graph.room().tile, estimate_.balance())),
      w_(graph.create_with_tiles(z_.shape(), dtype, z_.tile_shape())),
      yy_(graph.create_tile({ConditionEstimate::probes, ConditionEstimate::probes}, dtype)),
      ww_(graph.create_tile(yy_.matrix->shape, dtype)) {}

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

Conditioning CholeskyCondition::finish() const {
  Conditioning found;
  if (graph_.room().guards_accuracy()) {
    graph_.submit(EstimateDefiniteCondition{RandomProbes::variance * estimate_.scale() * estimate_.scale()},
                  ww_, yy_, found.condition.emplace(graph_.create({1, 1}, DType::f64))(0, 0));
  }
  estimate_.add_product(ww_);
  estimate_.add_inverse_product(yy_, 1);
  found.rcond = estimate_.rcond();
  return found;
}

}  // namespace outcore
