#include "linalg/lu/lu.hpp"

#include "linalg/common/condition.hpp"
#include "linalg/common/transfer.hpp"
#include "linalg/lu/tasks.hpp"

namespace outcore {
namespace {

template <class Step>
void on_each(Graph& graph, Step step, Tile factor, SliceSpan slices) {
  for (const Slice& slice : slices) graph.submit(step, factor, slice.tile);
}

/// Several GPUs take a block faster than the cores can read it. So the cores read each block during the one
/// before it, if the host has room for all of A.
bool reads_ahead(const LuSizes& sizes, const TiledMatrix& a) {
  const SizingBasis& sizing = sizes.sizing;
  const Distribution distribution = sizing.decided_distribution();
  if (distribution.weights().size() == 1) return false;
  bool ahead = !a(0, 0).matrix->derivation &&
               sizes.order * sizes.order * size_of(sizes.dtype) <= sizing.host * distribution.grid().size();
  sizing.decider("lu", {sizes.order, static_cast<Index>(sizes.dtype)})("reads_ahead", ahead);
  return ahead;
}

}  // namespace

LuFactors::LuFactors(Graph& graph, TiledMatrix a, const Options& options)
    : figures{.logdet = graph.zeros({1, 1}, DType::f64),
              .angle = graph.zeros({1, 1}, DType::f64),
              .rcond = graph.zeros({1, 1}, DType::f64)},
      graph_(graph),
      a_(std::move(a)),
      sizes_(a_.shape().rows, a_.dtype(), graph.sizing()),
      count_(ceil_div(sizes_.order, graph.sizing().tile)) {
  constexpr Index probes = ConditionEstimate::probes;
  const Index n = sizes_.order;
  const Slices slices(graph, sizes_, n, sizes_.width);
  const bool has_trial = graph.sizing().version_of("lu", 2) >= 2;  // Version 1 neither balances nor has one.
  // Zᴴ A⁻¹ Z = (U⁻ᴴ Z)ᴴ (L⁻¹ P Z)
  const ConditionEstimate estimate(graph, n, a_.dtype(), has_trial ? options.magnitude : 0);
  const Tile z = estimate.create_probes(n, 1 / estimate.balance())(0, 0);
  const Slice through_l{estimate.create_probes(n, 1)(0, 0)};
  const Slice through_u{estimate.create_probes(n, estimate.balance())(0, 0)};
  if (options.trial && n > 0 && has_trial) trial_.emplace(graph, estimate, n, a_.dtype(), *options.trial);
  const auto sketch = [&](Tile left, Tile right) {
    const Tile product = graph.create_tile({probes, right.view().cols}, a_.dtype());
    graph.submit(Gemm{.op_a = Op::adjoint, .beta = 0}, left, right, product);
    return product;
  };

  // These tiles are loaded now, or their loads would queue behind those of the whole first block.
  for (const Tile tile : {z, through_l.tile, through_u.tile}) graph.submit(Touch{}, tile);
  if (trial_) graph.submit(Touch{}, trial_->slice().tile);

  const Index per_column = std::max<Index>(std::ssize(slices.of(0, 1)), 1);
  const Index across =
      even_step_in_cycles(count_, sizes_.resident / per_column, ceil_div(sizes_.cycle, per_column));
  const bool is_read_ahead = reads_ahead(sizes_, a_);
  for (Index first = 0; first < count_; first += across) {
    const Index end = std::min(first + across, count_);
    slices.for_each_group(slices.of(first, end), [&](SliceSpan group) {
      slices.gather(a_, group);
      for (const Slice& slice : group) {
        estimate.add_left_product(sketch(z, slice.tile));
        if (trial_) trial_->add_original(slice, z);
      }
      for (Index k = 0; k < first; ++k) apply_l(k, group);
    });
    for (Index j = first; j < end; ++j) {
      factor_column(slices.of(j, j + 1), options.allow_singular);
      slices.scatter(slices.of(j, j + 1), a_, [](Tile /*tile*/) {});
      // The update takes few slices at a time, so that the next ones to be factored are the first to be
      // ready.
      const SliceSpan later = slices.of(j + 1, end);
      for (Index at = 0; at < std::ssize(later); at += sizes_.together)
        apply_l(j, later.subspan(at, std::min(sizes_.together, std::ssize(later) - at)));
      for (const Slice& small : with_trial(std::array{through_l, through_u}, Op::adjoint))
        graph.pin(small.tile, {slices.of(j, j + 1).back().turn});
      apply_l(j, {&through_l, 1});
      apply_u_adjoint(j, 0, with_trial({&through_u, 1}, Op::adjoint));
      for (Index i = 0; i < count_ && j + across < count_ && is_read_ahead; ++i)
        graph.submit(Touch{}, a_(i, j + across));
      // The next block then takes the columns' memory in the order in which they finish.
      for (Index i = 0; i < count_ && end < count_; ++i) graph.release(a_(i, j));
    }
  }
  estimate.add_inverse_product(sketch(through_u.tile, through_l.tile), estimate.balance());
  figures.rcond = estimate.rcond();
  for (const Tile tile : {z, through_l.tile, through_u.tile}) graph.discard(tile);
}

void LuFactors::factor_column(SliceSpan slices, bool allow_singular) {
  moves_.emplace_back();
  for (const Slice& slice : slices) {
    const Index width = slice.tile.view().cols;
    const Tile pivots = graph_.create_tile({width + 1, 1}, DType::f64);
    const Tile diagonal = graph_.create_tile({1, width}, a_.dtype());
    const Tile work = graph_.create_workspace(sizes_.workspace, a_.dtype());
    const Tile moves = moves_.back().emplace_back(graph_.create_tile({2 * width, 1}, DType::f64));
    graph_.pin(moves, {slice.turn});
    graph_.submit(FactorSlice{slice.first}, slice.tile, pivots, diagonal, work);
    graph_.submit(CheckPivots{slice.first, allow_singular}, pivots, diagonal, figures.logdet.value()(0, 0),
                  figures.angle.value()(0, 0));
    graph_.submit(ListMoves{slice.first}, pivots, moves);
    for (const Tile tile : {pivots, diagonal, work}) graph_.discard(tile);
    for (const Slice& other : slices) {
      if (other.first != slice.first) graph_.submit(MoveRows{}, moves, other.tile);
      if (other.first > slice.first) graph_.submit(EliminateBySlice{slice.first}, slice.tile, other.tile);
    }
    if (trial_) trial_->add_factored(slice);
  }
}

std::vector<Slice> LuFactors::with_trial(SliceSpan slices, std::optional<Op> op) const {
  std::vector<Slice> all(slices.begin(), slices.end());
  if (trial_ && trial_->op() == op) all.push_back(trial_->slice());
  return all;
}

void LuFactors::judge_trial() {
  if (trial_) std::move(*trial_).judge(figures);
}

void LuFactors::swap_rows(Index k, SliceSpan x, bool undo) const {
  const std::vector<Tile>& moves = moves_[k];
  for (std::size_t s = 0; s < moves.size(); ++s)
    on_each(graph_, MoveRows{undo}, moves[undo ? moves.size() - 1 - s : s], x);
}

void LuFactors::apply_l(Index k, SliceSpan x) const {
  swap_rows(k, x, false);
  on_each(graph_, Substitute{Part::unit_lower}, a_(k, k), x);
  for (Index i = k + 1; i < count_; ++i) on_each(graph_, Eliminate{}, a_(i, k), x);
}

void LuFactors::apply_u(Index k, SliceSpan x) const {
  on_each(graph_, Substitute{Part::upper}, a_(k, k), x);
  for (Index i = k - 1; i >= 0; --i) on_each(graph_, Eliminate{}, a_(i, k), x);
}

// The tile rows of x above `top` are zero.
void LuFactors::apply_u_adjoint(Index k, Index top, SliceSpan x) const {
  const auto starting_by = [&](Index i) {
    return x.first(std::count_if(x.begin(), x.end(), [&](const Slice& slice) { return slice.column <= i; }));
  };
  for (Index i = top; i < k; ++i) on_each(graph_, Eliminate{Op::adjoint}, a_(i, k), starting_by(i));
  on_each(graph_, Substitute{Part::upper, Op::adjoint}, a_(k, k), starting_by(k));
}

void LuFactors::apply_l_adjoint(Index k, SliceSpan x) const {
  for (Index i = count_ - 1; i > k; --i) on_each(graph_, Eliminate{Op::adjoint}, a_(i, k), x);
  on_each(graph_, Substitute{Part::unit_lower, Op::adjoint}, a_(k, k), x);
  swap_rows(k, x, true);
}

void LuFactors::discard() const {
  graph_.discard_all(a_);
  for (const auto& column : moves_) {
    for (const Tile moves : column) graph_.discard(moves);
  }
}

std::pair<TiledMatrix, TiledMatrix> LuFactors::pack(const Outlet& factors, const Outlet& permutation) {
  const Index n = sizes_.order;
  const Slices slices(graph_, sizes_, n, sizes_.width);
  const auto deliver = [&](Tile tile) { factors.deliver(graph_, tile); };
  // The loop starts on the right, whose tiles were used last and are still cached.
  for (Index j = count_ - 1; j >= 0; --j) {
    if (trial_) graph_.pin(trial_->slice().tile, {slices.of(j, j + 1).back().turn});
    apply_l_adjoint(j, with_trial({}, Op::adjoint));
    for (Index i = 0; i <= j; ++i) deliver(a_(i, j));
    if (j == count_ - 1) continue;
    const SliceSpan column = slices.of(j, j + 1);
    const Index top = (j + 1) * sizes_.sizing.tile;
    slices.gather(a_, column, top);
    for (const Slice& slice : column) {
      for (Index k = j + 1; k < count_; ++k) swap_rows(k, {&slice, 1}, false);
    }
    slices.scatter(column, a_, deliver, top);
  }

  judge_trial();

  const TiledMatrix rows = graph_.create_with_tiles({n, 1}, DType::f64, {n, 1}, erase(NumberRows{}));
  const Slice whole{rows(0, 0)};
  graph_.pin(whole.tile);
  for (Index k = 0; k < count_; ++k) swap_rows(k, {&whole, 1}, false);
  TiledMatrix p = graph_.zeros({n, 1}, DType::f64);
  transfer(graph_, rows, p,
           {.on_host = true, .on_complete = [&](Tile tile) { permutation.deliver(graph_, tile); }});
  return {std::move(a_), std::move(p)};
}

TiledMatrix LuFactors::solve(const TiledMatrix& b, const Outlet& outlet) {
  TiledMatrix x = substitute(b, outlet, true);
  judge_trial();
  discard();
  return x;
}

TiledMatrix LuFactors::substitute(const TiledMatrix& b, const Outlet& outlet, bool takes_trial) const {
  TiledMatrix x = graph_.zeros(b.shape(), b.dtype());
  const Slices slices(graph_, sizes_, b.shape().cols, sizes_.right_side_width);
  const auto solve_in_place = [&](SliceSpan group) {
    const std::vector<Slice> all =
        with_trial(group, std::exchange(takes_trial, false) ? std::optional(Op::none) : std::nullopt);
    for (Index k = 0; k < count_; ++k) apply_l(k, all);
    for (Index k = count_ - 1; k >= 0; --k) apply_u(k, all);
  };
  if (slices.all().empty()) solve_in_place({});
  slices.for_each_group(slices.all(), [&](SliceSpan group) {
    slices.gather(b, group);
    solve_in_place(group);
    slices.scatter(group, x, [&](Tile tile) { outlet.deliver(graph_, tile); });
  });
  return x;
}

TiledMatrix LuFactors::invert_adjoint(const Outlet& outlet) {
  TiledMatrix x = graph_.zeros(a_.shape(), a_.dtype());
  const Slices slices(graph_, sizes_, sizes_.order, sizes_.width);
  if (std::ssize(slices.all()) > sizes_.resident) graph_.vacate();
  slices.for_each_group(slices.all(), [&](SliceSpan group) {
    for (const Slice& slice : group) graph_.submit(SelectColumns{slice.first}, slice.tile);
    const Index top = group.front().column;
    for (Index k = top; k < count_; ++k) apply_u_adjoint(k, top, group);
    const std::vector<Slice> all =
        with_trial(group, group.front().first == 0 ? std::optional(Op::adjoint) : std::nullopt);
    for (Index k = count_ - 1; k >= 0; --k) apply_l_adjoint(k, all);
    slices.scatter(group, x, [&](Tile tile) { outlet.deliver(graph_, tile); });
  });
  judge_trial();
  discard();
  return x;
}

}  // namespace outcore
