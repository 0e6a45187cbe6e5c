#include "plan/emulation/emulator.hpp"

#include <algorithm>
#include <deque>

#include "plan/emulation/panel_cache.hpp"

namespace outcore {
namespace {

using Kind = Instruction::Kind;

/// Products with one α on one block, of which all but the first have β = 1.
using Sum = std::span<const BlasCall>;

Index depth_of(Sum sum) {
  Index depth = 0;
  for (const BlasCall& call : sum) depth += call.depth();
  return depth;
}

bool continues(const BlasCall& first, const BlasCall& next) {
  return next.kind == first.kind && next.kind != BlasCall::Kind::trsm && next.c == first.c &&
         next.beta == 1.0 && next.alpha == first.alpha && next.accuracy == first.accuracy;
}

/// Returns a part of op(A)ᴴ, or else of op(B), where A and B are those of all terms side by side.
std::vector<PanelSource> sources_of(Sum sum, bool of_a, Range along, Range lines) {
  std::vector<PanelSource> sources;
  for (const BlasCall& call : sum) {
    const bool has_conjugate = is_complex(call.c.tile.matrix->dtype);
    const PanelSource whole =
        of_a ? PanelSource{call.a, call.op_a == Op::none, has_conjugate && call.op_a != Op::adjoint}
             : PanelSource{call.b, call.op_b != Op::none, has_conjugate && call.op_b == Op::adjoint};
    if (const Range part = along.within({0, call.depth()}); part.size() > 0)
      sources.push_back(whole.part(part, lines));
    along = along.shifted(-call.depth());
  }
  return sources;
}

/// Calls body(piece) for even pieces of [0, extent).
void for_each_piece(Index extent, Index most, const auto& body) {
  const Index step = even_step(extent, most);
  for (Index first = 0; first < extent; first += step) body(Range{first, std::min(first + step, extent)});
}

class Emulator final : public InstructionSink {
 public:
  Emulator(Emulation emulation, int gpus, bool keeps_save_points, InstructionSink& next)
      : emulation_(std::move(emulation)), keeps_save_points_(keeps_save_points), next_(next) {
    for (int gpu = 0; gpu < gpus; ++gpu) caches_.emplace_back(emulation_, gpu, next);
  }

  void push(Instruction instruction) override {
    const bool can_wait = instruction.kind == Kind::discard || instruction.kind == Kind::release ||
                          (instruction.kind == Kind::save_point && !keeps_save_points_);
    if (can_wait && !held_.empty() && held_.size() < most_held)
      return held_.push_back(std::move(instruction));

    const std::vector<BlasCall> calls =
        is_candidate(instruction) ? calls_of(instruction, trsm_leaf()) : std::vector<BlasCall>{};
    if (!extends_sum(instruction, calls)) flush();
    if (calls.empty()) return pass_on(std::move(instruction));
    // A kernel may have kept its products apart because their scales differ.
    if (calls.size() > 1 || calls.front().kind == BlasCall::Kind::trsm)
      return take_apart(std::move(instruction), calls);
    sum_.insert(sum_.end(), calls.begin(), calls.end());
    held_.push_back(std::move(instruction));
  }

  void drain() override {
    flush();
    next_.drain();
  }

 private:
  static constexpr std::size_t most_held = 64;
  // Emulation must promise these gains. A triangular solve is on the critical path, and its parts would also
  // push out the panels of the products around it.
  static constexpr double least_gain = 1.1;
  static constexpr double least_gain_in_solves = 3;

  [[nodiscard]] Index trsm_leaf() const { return emulation_.is_forced ? ResiduePanel::granule : 512; }

  [[nodiscard]] bool is_candidate(const Instruction& task) const {
    return task.kind == Kind::task && task.may_be_emulated && !task.tf32 &&
           route_of(task).lane == Lane::gpu &&
           std::ranges::all_of(task.bindings, [&](const Binding& operand) {
             return operand.tile.matrix->dtype == emulation_.dtype;
           });
  }

  /// A merged task runs before the discards that came ahead of it, so it must not need them.
  [[nodiscard]] bool extends_sum(const Instruction& task, Sum calls) const {
    if (sum_.empty() || calls.size() != 1 || depth_of(sum_) + depth_of(calls) > emulation_.depth)
      return false;
    const auto is_discarded = [&](const Binding& operand) {
      return std::ranges::any_of(held_, [&](const Instruction& held) {
        return held.kind == Kind::discard && held.bindings.front().tile == operand.tile;
      });
    };
    return continues(sum_.front(), calls.front()) && task.stage == held_.front().stage &&
           std::ranges::none_of(task.bindings, is_discarded);
  }

  /// Returns how many lines of that depth the largest panel holds.
  [[nodiscard]] Index most_lines(Index depth) const {
    const ResiduePanel thinnest{.dtype = emulation_.dtype, .depth = depth, .lines = ResiduePanel::granule};
    return emulation_.units_per_panel * emulation_.unit / thinnest.bytes() * ResiduePanel::granule;
  }

  /// A panel usually serves several products, unless the block spans its matrix in that direction.
  [[nodiscard]] bool pays(Sum sum, double gain) const {
    constexpr double usual_reuse = 8;
    const BlasCall& first = sum.front();
    const Shape c = first.c.shape();
    if (first.kind == BlasCall::Kind::trsm || volume(c.rows, c.cols, depth_of(sum)) == 0 ||
        first.alpha == 0.0)
      return false;
    const Index depth = even_step(depth_of(sum), emulation_.depth);
    if (first.kind == BlasCall::Kind::herk && c.rows > most_lines(depth)) return false;
    if (emulation_.is_forced) return true;
    const ProductCost& cost = emulation_.cost;
    const Shape result = first.c.tile.matrix->shape;
    const double rows = cost.conversion(c.rows, depth) / (c.cols == result.cols ? 1 : usual_reuse);
    if (first.kind == BlasCall::Kind::herk)
      return gain * (rows + product_seconds(first, c, depth)) < cost.native(c, depth) / 2;
    const double cols = cost.conversion(c.cols, depth) / (c.rows == result.rows ? 1 : usual_reuse);
    return gain * (rows + cols + product_seconds(first, c, depth)) < cost.native(c, depth);
  }

  /// A Hermitian block is taken in about four strips, each from its diagonal down.
  [[nodiscard]] double product_seconds(const BlasCall& call, Shape c, Index depth) const {
    return emulation_.cost.emulated(c, depth) * (call.kind == BlasCall::Kind::herk ? 0.625 : 1);
  }

  void flush() {
    const std::vector<BlasCall> sum = std::exchange(sum_, {});
    std::vector<Instruction> held = std::exchange(held_, {});
    const bool is_emulated = !sum.empty() && pays(sum, least_gain);
    if (is_emulated) emulate(held.front(), sum);
    auto tasks_left = std::ranges::count(held, Kind::task, &Instruction::kind);
    for (Instruction& instruction : held) {
      if (is_emulated && instruction.kind == Kind::task) {
        --tasks_left;
      } else if (is_emulated && instruction.kind == Kind::save_point && tasks_left > 0) {
        outdated_.insert(outdated_.end(), instruction.save_point->outdated.begin(),
                         instruction.save_point->outdated.end());
      } else {
        pass_on(std::move(instruction));
      }
    }
  }

  /// Makes an instruction of each call, if any of them is worth emulating.
  void take_apart(Instruction task, Sum calls) {
    const bool solves = task.kernel->traits().urgent;
    const auto is_worth = [&](const BlasCall& call) {
      return pays({&call, 1}, solves ? least_gain_in_solves : least_gain);
    };
    if (std::ranges::none_of(calls, is_worth)) return pass_on(std::move(task));
    const Memory gpu = task.bindings.front().memory;
    for (const BlasCall& call : calls) {
      if (is_worth(call)) {
        emulate(task, {&call, 1});
        continue;
      }
      next_.push({.kernel = erase(call),
                  .bindings = {{call.a.tile, Access::read, gpu},
                               {call.b.tile, Access::read, gpu},
                               result_of(task, call.c)},
                  .flops = call.flops(),
                  .stage = task.stage,
                  .may_be_emulated = true});
    }
  }

  /// Only the first of a task's parts may ignore what a tile held before.
  Binding result_of(Instruction& task, const TileBlock& block) {
    for (PanelCache& cache : caches_) cache.invalidate(block);
    Binding& operand = *std::ranges::find_if(
        task.bindings, [&](const Binding& each) { return each.tile == block.tile && writes(each.access); });
    const Binding result = operand;
    operand.access = Access::update;
    return result;
  }

  /// The sum is cut into pieces whose panels fit. `task` is the one that made its first call.
  void emulate(Instruction& task, Sum sum) {
    const BlasCall& first = sum.front();
    const Shape shape = first.c.shape();
    const Index lines = most_lines(even_step(depth_of(sum), emulation_.depth));
    PanelCache& cache = caches_.at(task.bindings.front().memory.gpu);
    const auto multiply = [&](Range rows, Range cols, Range along) {
      const PanelCache::Panel a = cache.provide(sources_of(sum, true, along, rows), task.stage);
      const PanelCache::Panel b = cache.provide(sources_of(sum, false, along, cols), task.stage);
      const bool is_hermitian = first.kind == BlasCall::Kind::herk;
      const MultiplyPanels kernel{
          {first.alpha, a.form, b.form, along.first == 0 ? first.beta : 1, {}, is_hermitian},
          first.c.part(rows, cols),
          first.accuracy,
          std::make_shared<bool>(true),
          std::ranges::max(sum, {}, &BlasCall::depth).depth()};
      next_.push({.kernel = erase(kernel),
                  .bindings = {a.binding, b.binding, result_of(task, kernel.c)},
                  .flops = (is_hermitian ? 1 : 2) * flop_weight(emulation_.dtype) *
                           volume(rows.size(), cols.size(), along.size()),
                  .stage = task.stage,
                  .may_be_emulated = true,
                  .cautious_seconds = product_seconds(first, kernel.c.shape(), along.size()),
                  .is_emulated = kernel.is_emulated});
    };
    for_each_piece(depth_of(sum), emulation_.depth, [&](Range along) {
      for_each_piece(shape.cols, lines, [&](Range cols) {
        for_each_piece(shape.rows, lines, [&](Range rows) { multiply(rows, cols, along); });
      });
    });
  }

  void pass_on(Instruction instruction) {
    for (const Binding& operand : instruction.bindings) {
      if (instruction.kind != Kind::discard && !writes(operand.access)) continue;
      const Shape whole = operand.tile.matrix->tile;
      for (PanelCache& cache : caches_) cache.invalidate({operand.tile, {0, whole.rows}, {0, whole.cols}});
    }
    if (instruction.kind == Kind::save_point && !outdated_.empty()) {
      SavePoint joined = *instruction.save_point;
      joined.outdated.insert(joined.outdated.end(), outdated_.begin(), outdated_.end());
      outdated_.clear();
      instruction.save_point = std::make_shared<const SavePoint>(std::move(joined));
    }
    next_.push(std::move(instruction));
  }

  Emulation emulation_;
  bool keeps_save_points_;
  InstructionSink& next_;
  std::deque<PanelCache> caches_;  // Each GPU has one.
  std::vector<BlasCall> sum_;      // A later task may still add terms to this sum.
  std::vector<Instruction> held_;  // These are the sum's tasks, with the hints and save points after each.
  std::vector<Tile> outdated_;     // The save points that were left out have named these.
};

}  // namespace

std::unique_ptr<InstructionSink> make_emulator(const Emulation& emulation, int gpus, bool keeps_save_points,
                                               InstructionSink& next) {
  return std::make_unique<Emulator>(emulation, gpus, keeps_save_points, next);
}

}  // namespace outcore
