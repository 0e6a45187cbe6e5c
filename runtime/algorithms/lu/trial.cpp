#include "algorithms/lu/trial.hpp"

#include "kernels/arithmetic.hpp"
#include "kernels/moves.hpp"
#include "kernels/probes.hpp"

namespace outcore {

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

void LuTrial::judge(Conditioning& found) && {
  graph_.submit(JudgeTrial{scales_, balance_}, trial_, norm_, largest_(0, 0),
                found.condition.emplace(graph_.create({1, 1}, DType::f64))(0, 0),
                found.trial_error.emplace(graph_.create({1, 1}, DType::f64))(0, 0));
  graph_.discard(trial_);
  found.growth = std::move(growth_);
}

}  // namespace outcore
