#include "linalg/lu/trial.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/arithmetic.hpp"
#include "kernels/tile/conversion.hpp"
#include "kernels/tile/largest.hpp"
#include "linalg/common/elementwise_tasks.hpp"
#include "linalg/common/move_tasks.hpp"
#include "linalg/common/probe_tasks.hpp"

namespace outcore {
namespace {

/// Estimates ‖M‖₂ from x = M Z, for random probes Z of that scale. It changes x.
long double estimate_norm(Device& device, TileView x, double scale) {
  if (!all_finite(x)) return INFINITY;
  const double largest = largest_part_in(x);
  if (largest == 0) return 0;

  const int exponent = std::ilogb(largest);
  scale_block(x, {}, Scales::Exponents(trial_probes, static_cast<std::int16_t>(-exponent)));
  std::array<Scalar, trial_probes * trial_probes> memory;
  const TileView gram = TileView::packed(memory.data(), x.dtype, {trial_probes, trial_probes});
  device.inner_products(x, x, gram);
  return std::ldexp(std::sqrt(static_cast<long double>(dominant_eigenvalue(gram, RandomProbes::variance))),
                    exponent) /
         scale;
}

}  // namespace

void StartTrial::operator()(Device& device, TileView trial) const {
  RandomProbes{scales.left}(device, trial.columns(0, trial_probes));
  device.fill(0, trial.columns(trial_probes, trial_probes));
}

void NoteGrowth::operator()(Device& /*device*/, TileView of_a, TileView of_u, TileView growth,
                            TileView largest) const {
  for (Index j = 0; j < of_a.rows; ++j) {
    const double before = of_a.at<double>(j, 0);
    largest.at<double>(0, 0) = std::max(largest.at<double>(0, 0), before);
    if (before > 0)
      growth.at<double>(0, 0) = std::max(growth.at<double>(0, 0), of_u.at<double>(j, 0) / before);
  }
}

void JudgeTrial::operator()(Device& device, TileView trial, TileView norm, TileView largest,
                            TileView condition, TileView error) const {
  const TileView left = trial.columns(0, trial_probes);
  const TileView right = trial.columns(trial_probes, trial_probes);
  const long double mean_value = static_cast<long double>(norm.at<double>(0, 0)) * balance * balance /
                                 std::sqrt(std::max<Index>(trial.rows, 1));
  condition.at<double>(0, 0) = static_cast<double>(
      estimate_norm(device, left, scales.left) * std::max<long double>(mean_value, largest.at<double>(0, 0)));

  // The left half is free now, and takes the right half's exact solution.
  RandomProbes{scales.right}(device, left);
  AddScaled{-1}(device, left, right);
  error.at<double>(0, 0) = all_finite(right) ? largest_part_in(right) / scales.right : INFINITY;
}

static_assert(2 * trial_probes == ConditionEstimate::probes, "LuShapes allows for slices of that width");

LuTrial::LuTrial(Graph& graph, const ConditionEstimate& estimate, Index order, DType dtype, Op op)
    : graph_(graph),
      op_(op),
      balance_(estimate.balance()),
      norm_(estimate.norm()),
      scales_{estimate.scale() * balance_, estimate.scale() / balance_},
      trial_(graph.create_with_tiles({order, 2 * trial_probes}, dtype, {order, 2 * trial_probes},
                                     erase(StartTrial{scales_}))(0, 0)) {}

void LuTrial::add_original(const Slice& slice, Tile z) {
  const TileView a = slice.tile.view();
  const Tile largest = graph_.create_tile({a.cols, 1}, DType::f64);
  graph_.submit(MeasureColumns{a.rows}, slice.tile, largest);
  largest_of_a_[slice.first] = largest;

  if (op_ == Op::none) {
    const Shape shape{a.cols, trial_probes};
    const Tile rows_of_z = graph_.create_with_tiles(shape, a.dtype, shape,
                                                    erase(RandomProbes{scales_.right, slice.first}))(0, 0);
    graph_.submit(AddToTrial{}, slice.tile, rows_of_z, trial_);
    graph_.discard(rows_of_z);
  } else {
    const Tile product = graph_.create_tile({a.cols, z.view().cols}, a.dtype);
    graph_.submit(Gemm{.op_a = Op::adjoint, .beta = 0}, slice.tile, z, product);
    graph_.submit(Paste{{.cols = {0, trial_probes}, .down = slice.first, .right = trial_probes}}, product,
                  trial_);
    graph_.discard(product);
  }
}

void LuTrial::add_factored(const Slice& slice) {
  const Tile of_a = largest_of_a_.extract(slice.first).mapped();
  const Tile of_u = graph_.create_tile(of_a.matrix->shape, DType::f64);
  graph_.submit(MeasureColumns{slice.first + 1}, slice.tile, of_u);
  graph_.submit(NoteGrowth{}, of_a, of_u, growth_(0, 0), largest_(0, 0));
  graph_.discard(of_a);
  graph_.discard(of_u);
}

void LuTrial::judge(FigureTiles& found) && {
  const Tile error = found.trial_error.emplace(graph_.create({1, 1}, DType::f64))(0, 0);
  const Tile condition = found.condition.emplace(graph_.create({1, 1}, DType::f64))(0, 0);
  graph_.submit(JudgeTrial{scales_, balance_}, trial_, norm_, largest_(0, 0), condition, error);
  graph_.discard(trial_);
  found.growth = std::move(growth_);
}

}  // namespace outcore
