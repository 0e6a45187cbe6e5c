#include "plan/plan.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "plan/distributed_graph.hpp"
#include "plan/layout.hpp"
#include "plan/timeline.hpp"

namespace outcore {
namespace {

/// Takes an executor's place, and only counts.
class DryRun final : public InstructionSink {
 public:
  /// The first counter of a process fills in what the plan says of this rank alone.
  DryRun(Plan& plan, Cancellation cancellation, bool models_timeline, bool is_first)
      : plan_(plan), cancellation_(cancellation), is_first_(is_first) {
    if (models_timeline) timeline_.emplace(plan);
  }

  [[nodiscard]] const Tally& tally() const { return tally_; }
  [[nodiscard]] double seconds() const {
    return timeline_ ? timeline_->seconds() : std::ranges::max(efforts_);
  }
  [[nodiscard]] double core_seconds() const { return before_check_.at(static_cast<std::size_t>(Lane::cpu)); }
  [[nodiscard]] double cautious_seconds() const {
    return std::hypot(before_check_.back(),
                      *std::max_element(before_check_.begin(), before_check_.end() - 1));
  }

  void push(Instruction instruction) override {
    cancellation_.check();
    tally_.add(instruction);
    efforts_.at(static_cast<std::size_t>(route_of(instruction).lane)) += plan_.effort_of(instruction);
    if (instruction.may_be_emulated) before_check_ = efforts_;
    plan_.effort += plan_.effort_of(instruction);
    if (route_of(instruction).lane == Lane::gpu) {
      plan_.gpu_effort += plan_.effort_of(instruction);
    } else {
      plan_.host_bytes += static_cast<double>(instruction.bindings.front().tile.view().bytes());
    }
    if (timeline_) timeline_->add(instruction);
    if (!instruction.stage.empty()) add_to_stage(instruction);
    if (is_first_ && plan_.residency.gpus > 1) plan_.affinity.add(instruction);
    if (route_of(instruction).lane == Lane::gpu && instruction.kernel->traits().gets_trial_run() &&
        seen_.insert(signature(instruction)).second &&
        seen_.insert(signature_by_parameters(instruction)).second) {
      plan_.samples.push_back(std::move(instruction));
    }
  }

  void drain() override {
    if (timeline_) timeline_->drain();
  }

 private:
  void add_to_stage(const Instruction& instruction) {
    auto stage = std::ranges::find(plan_.stages, instruction.stage, &Plan::Stage::name);
    if (stage == plan_.stages.end())
      stage = plan_.stages.insert(stage, {instruction.stage, 0, std::vector<double>(plan_.residency.gpus)});
    if (!is_first_) return;
    if (const Route route = route_of(instruction); route.lane == Lane::gpu)
      stage->gpu_flops[route.gpu] += instruction.flops;
    if (timeline_)
      stage->seconds += timeline_->seconds() - std::exchange(counted_seconds_, timeline_->seconds());
  }

  /// The matrices stand in for the kernel's parameters, which differ from one loop nest to the next.
  using Signature = std::pair<std::string_view, std::array<Index, 7>>;

  static Signature signature(const Instruction& instruction) {
    const Binding& first = instruction.bindings.front();
    const Binding& last = instruction.bindings.back();
    const TileView a = first.tile.view();
    const TileView c = last.tile.view();
    return {name_of(instruction),
            {first.tile.matrix->id, last.tile.matrix->id, static_cast<Index>(last.access), a.rows, a.cols,
             c.rows, c.cols}};
  }

  /// An iteration makes new matrices in each round, and repeats its kernels on them.
  static Signature signature_by_parameters(const Instruction& instruction) {
    Signature same = signature(instruction);
    same.second[0] = -1 - static_cast<Index>(instruction.bindings.front().tile.matrix->dtype);
    same.second[1] =
        static_cast<Index>(Parameters(instruction.kernel->parameters().hash, instruction.tf32).hash);
    return same;
  }

  Plan& plan_;
  Cancellation cancellation_;
  bool is_first_;
  std::optional<Timeline> timeline_;
  double counted_seconds_ = 0;  // The stages account for this much of the timeline.
  std::set<Signature> seen_;
  Tally tally_;
  std::array<double, lane_count> efforts_{};
  std::array<double, lane_count> before_check_{};
};

/// Later rounds leave other gaps between their tiles than the dry run's did, and may have other tasks.
Tally with_room_to_iterate(Tally tally, const Plan& plan) {
  if (!plan.may_exceed_dry_run) return tally;
  const auto widen = [&](Bytes& extent, const CacheLimits& cache) {
    const Bytes wanted = round_up(
        std::max(extent + std::min(extent / 4, 256 * MiB), cache.start + plan.largest_task), cache.alignment);
    extent = std::max(extent, std::min(wanted, cache.capacity / cache.alignment * cache.alignment));
  };
  if (plan.residency.gpus > 0) widen(tally.gpu_extent, plan.residency.gpu);
  widen(tally.host_extent, plan.residency.host);
  return tally;
}

Plan dry_run(Plan plan, bool models_timeline, const SubmitTasks& submit, Cancellation cancellation,
             const Ranks& ranks) {
  plan.affinity = HostAffinity(plan.residency.host.capacity);
  std::deque<DryRun> counters;
  std::map<int, InstructionSink*> executors;
  for (int rank = ranks.index(); rank < plan.residency.grid.size(); rank += ranks.count())
    executors[rank] = &counters.emplace_back(plan, cancellation, models_timeline, counters.empty());
  const std::unique_ptr<Graph> graph = make_graph(plan.residency, executors);
  submit(*graph);
  graph->wait();
  plan.sampled_matrices = graph->matrices();

  plan.tally = with_room_to_iterate(counters.front().tally(), plan);
  for (const DryRun& counter : counters) {
    plan.rank_tallies.push_back(with_room_to_iterate(counter.tally(), plan));
    plan.seconds = std::max(plan.seconds, counter.seconds());
    plan.cautious_seconds = std::max(plan.cautious_seconds, counter.cautious_seconds());
  }
  plan.rank_tallies = ranks.join(plan.rank_tallies);
  plan.seconds = std::ranges::max(ranks.join(std::vector{plan.seconds}));
  plan.cautious_seconds = std::ranges::max(ranks.join(std::vector{plan.cautious_seconds}));
  plan.core_seconds = counters.front().core_seconds();
  if (plan.may_exceed_dry_run) {
    plan.residency.gpu.allocated = plan.tally.gpu_extent;
    plan.residency.host.allocated = plan.tally.host_extent;
  }
  return plan;
}

/// A disk writes about half as fast as it reads.
Bytes disk_cost(const Plan& plan) {
  const Tally total = Tally::total_of(plan.rank_tallies);
  return total.disk_read + 2 * total.disk_written;
}

bool spills(const Plan& plan) { return Tally::total_of(plan.rank_tallies).scratch_extent > 0; }

/// To start StarPU takes some tens of milliseconds, and pays only if the cores have work to overlap with the
/// GPU's.
bool can_run_on_streams(const Workload& workload, const Plan& plan) {
  constexpr double start_seconds = 0.03;
  constexpr double bytes_per_second = 2e9;
  // The panels of LU and QR wait for the host at each step, and one thread would hold back all else
  // meanwhile.
  if (workload.revisits_matrix && plan.gpu_effort > start_seconds) return false;
  return workload.stays_on_gpu && plan.residency.only_gpu &&
         plan.host_bytes / bytes_per_second < start_seconds + plan.gpu_effort / 20;
}

/// Finds the plan with the least disk traffic for one tile size and one kind of arithmetic.
Plan best_use_of_host(const Workload& workload, const Resources& resources,
                      const std::function<Plan(HostUse)>& try_out) {
  Plan plan = try_out(HostUse::prefetch);
  if (!spills(plan)) {
    plan.workers.on_streams = can_run_on_streams(workload, plan);
    // Pinning 10 GB holds up the GPU for about a second, whereas idle cores read a tile again for nothing.
    if (!workload.rereads_cheaply || resources.gpus == 0 || resources.ranks > 1 ||
        plan.tally.host_extent < 16 * GiB)
      return plan;
    Plan lean = try_out(HostUse::reread);
    return !spills(lean) && lean.core_seconds < 0.75 * lean.gpu_effort ? lean : plan;
  }

  // The job spills. If it lacks only the bytes that are kept for prefetching, it gives those up.
  if (workload.elements * static_cast<double>(size_of(workload.tile_dtype())) <=
      static_cast<double>(resources.host_budget) * resources.ranks) {
    Plan tight = try_out(HostUse::hold_all);
    if (!spills(tight)) return tight;
  }
  if (resources.gpus == 0 || resources.ranks > 1 || !workload.has_nests) return plan;
  // Blocks for the host pay only if it is several times larger than the GPU. A dry run decides.
  Plan nested = try_out(HostUse::own_blocks);
  return disk_cost(nested) < disk_cost(plan) ? nested : plan;
}

/// A strict job looks at emulation only to advise its user, which must cost little beside the run.
bool considers_emulation(const Workload& workload, const Resources& resources, const Plan& strict) {
  if (!workload.math || resources.gpus == 0 || workload.reduced_dtype) return false;
  if (workload.math == Math::emulated) return true;
  constexpr double planning_seconds_per_task = 5e-6;
  const Tally total = Tally::total_of(strict.rank_tallies);
  const double planning = planning_seconds_per_task * static_cast<double>(total.gpu_tasks + total.cpu_tasks);
  return ProductCost(resources.device(), workload.dtype).best_speedup() > 2 &&
         strict.cautious_seconds > std::max(1.0, 200 * planning);
}

}  // namespace

Plan make_plan(const Workload& workload, const Resources& resources, const SubmitTasks& submit,
               Cancellation cancellation, const Ranks& ranks) {
  const auto plan_for = [&](Index tile, Math math) {
    return best_use_of_host(workload, resources, [&](HostUse host_use) {
      Plan plan = dry_run(lay_out(workload, resources, tile, host_use, math), resources.models_timeline,
                          submit, cancellation, ranks);
      if (resources.models_timeline) plan.seconds += scan_seconds(workload, resources);
      return plan;
    });
  };
  const Index usual = choose_tile(workload, resources);
  Plan strict = plan_for(usual, Math::strict);
  if (!considers_emulation(workload, resources, strict)) return strict;

  // The products of an algorithm with panels cannot be merged, so only larger tiles make them deeper.
  std::optional<Plan> emulated;
  for (const Index tile : {usual, 2 * usual}) {
    if (tile > usual && (!workload.has_panels || resources.tile || resources.forces_emulation)) break;
    if (!fits(Tiling(workload, tile, resources), resources) ||
        !lay_out(workload, resources, tile, HostUse::prefetch, Math::emulated).residency.emulation)
      break;
    Plan plan = plan_for(tile, Math::emulated);
    if (!emulated || plan.cautious_seconds < emulated->cautious_seconds) emulated = std::move(plan);
  }
  if (!emulated) return strict;
  constexpr double start_seconds = 0.02;  // The GPU must allocate more memory, and load more code.
  const double gain = strict.cautious_seconds / (emulated->cautious_seconds + start_seconds);
  if (workload.math == Math::emulated && (gain > 1.1 || resources.forces_emulation))
    return std::move(*emulated);
  strict.gain_by_emulation = gain;
  return strict;
}

}  // namespace outcore
