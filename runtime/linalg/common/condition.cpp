#include "linalg/common/condition.hpp"

#include <cmath>

#include "linalg/common/probe_tasks.hpp"

namespace outcore {

namespace {

double balance_for(double magnitude) {
  constexpr int harmless = 32;
  const int exponent = magnitude > 0 && std::isfinite(magnitude) ? std::ilogb(magnitude) : 0;
  return std::abs(exponent) > harmless ? std::ldexp(1.0, exponent / 2) : 1;
}

}  // namespace

ConditionEstimate::ConditionEstimate(Graph& graph, Index order, DType dtype, double magnitude)
    : graph_(graph),
      order_(order),
      dtype_(dtype),
      scale_(1 / std::sqrt(std::max<Index>(order, 1))),
      balance_(balance_for(magnitude)) {}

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

}  // namespace outcore
