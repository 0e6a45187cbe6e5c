#include "plan/plan.hpp"

#include <algorithm>
#include <set>

#include "plan/layout.hpp"
#include "plan/tile_size.hpp"
#include "residency/distributed_graph.hpp"

namespace outcore {
namespace {

/// Takes an executor's place, and only counts.
class DryRun final : public CommandSink {
 public:
  DryRun(Plan& plan, Cancellation cancellation) : plan_(plan), cancellation_(cancellation) {}

  [[nodiscard]] const Tally& tally() const { return tally_; }
  [[nodiscard]] double seconds() const { return *std::max_element(efforts_.begin(), efforts_.end()); }

  void push(Command command) override {
    cancellation_.check();
    tally_.add(command);
    efforts_.at(static_cast<std::size_t>(route_of(command).lane)) += plan_.effort_of(command);
    plan_.effort += plan_.effort_of(command);
    if (route_of(command).lane == Lane::gpu) plan_.gpu_effort += plan_.effort_of(command);
    if (!command.stage.empty() && std::count(plan_.stages.begin(), plan_.stages.end(), command.stage) == 0) {
      plan_.stages.push_back(command.stage);
    }
    if (route_of(command).lane == Lane::gpu && !command.kernel->traits().slow &&
        !command.kernel->traits().follows_indices && seen_.insert(signature(command)).second) {
      plan_.samples.push_back(std::move(command));
    }
  }

  void drain() override {}

 private:
  /// The matrices stand in for the kernel's parameters, which differ from one loop nest to the next.
  using Signature = std::pair<std::string_view, std::array<Index, 7>>;

  static Signature signature(const Command& command) {
    const Binding& first = command.bindings.front();
    const Binding& last = command.bindings.back();
    const TileView a = first.tile.view();
    const TileView c = last.tile.view();
    return {name_of(command),
            {first.tile.matrix->id, last.tile.matrix->id, static_cast<Index>(last.access), a.rows, a.cols,
             c.rows, c.cols}};
  }

  Plan& plan_;
  Cancellation cancellation_;
  std::set<Signature> seen_;
  Tally tally_;
  std::array<double, lane_count> efforts_{};
};

Plan dry_run(Plan plan, const Program& program, Cancellation cancellation) {
  const Ranks& ranks = *cancellation.ranks;
  std::deque<DryRun> counters;
  std::map<int, CommandSink*> executors;
  for (int rank = ranks.index(); rank < plan.residency.grid.size(); rank += ranks.count())
    executors[rank] = &counters.emplace_back(plan, cancellation);
  const std::unique_ptr<Graph> graph = make_graph(plan.residency, executors);
  program(*graph);
  graph->wait();
  plan.sampled_matrices = graph->matrices();

  plan.tally = counters.front().tally();
  for (const DryRun& counter : counters) {
    plan.rank_tallies.push_back(counter.tally());
    plan.seconds = std::max(plan.seconds, counter.seconds());
  }
  plan.rank_tallies = ranks.join(plan.rank_tallies);
  plan.seconds = std::ranges::max(ranks.join(std::vector{plan.seconds}));
  if (plan.may_spill_more) {
    plan.residency.gpu.allocated = plan.tally.gpu_extent;
    plan.residency.host.allocated = plan.tally.host_extent;
  }
  return plan;
}

/// How long one of a command's flops takes on a GPU, beside one of an f32 product.
double cost_of_a_flop(const Command& command, const GpuModel& gpu) {
  const DType dtype = command.bindings.front().tile.matrix->dtype;
  const double slowdown = is_double_precision(dtype) ? gpu.double_slowdown : 1;
  // A slow kernel mostly waits for memory, which hides all but the slowest arithmetic.
  if (command.kernel && command.kernel->traits().slow) return std::max(40.0, slowdown);
  if (is_half(dtype)) return 1 / gpu.half_speedup;
  return command.tf32 ? 1 / gpu.tf32_speedup : slowdown;
}

/// A disk writes about half as fast as it reads.
Bytes disk_cost(const Plan& plan) {
  const Tally total = Tally::total_of(plan.rank_tallies);
  return total.disk_read + 2 * total.disk_written;
}

bool spills(const Plan& plan) { return Tally::total_of(plan.rank_tallies).scratch_extent > 0; }

}  // namespace

double Plan::effort_of(const Command& command) const {
  constexpr double core_flops = 3e10;
  constexpr double link_bytes = 4e10;
  constexpr double core_bytes = 2e9;
  constexpr double disk_bytes = 1.5e9;
  constexpr double network_bytes = 2.5e10;
  const auto bytes = static_cast<double>(command.bindings.front().tile.view().bytes());
  const bool slow = command.kernel && command.kernel->traits().slow;
  switch (route_of(command).lane) {
    case Lane::gpu:
      return command.flops * cost_of_a_flop(command, workers.gpu_model) / workers.gpu_model.single_flops /
             residency.gpus;
    case Lane::cpu: return (command.flops * (slow ? 4 : 1) / core_flops + bytes / core_bytes) / workers.cpu;
    case Lane::upload:
    case Lane::download: return bytes / link_bytes / residency.gpus;
    case Lane::network: return bytes / network_bytes;
    case Lane::output:
    case Lane::disk: break;
  }
  return bytes / disk_bytes;
}

Plan make_plan(const Workload& workload, const Resources& resources, const Program& program,
               Cancellation cancellation) {
  const Index tile = choose_tile(workload, resources);
  const auto try_out = [&](HostUse host_use) {
    return dry_run(lay_out(workload, resources, tile, host_use), program, cancellation);
  };
  Plan plan = try_out(HostUse::prefetch);
  if (!spills(plan)) return plan;

  // It spills. If the bytes kept for prefetching are all that is lacking, give them up.
  if (workload.elements * static_cast<double>(size_of(workload.tile_dtype())) <=
      static_cast<double>(resources.host_budget) * resources.ranks) {
    Plan tight = try_out(HostUse::hold_all);
    if (!spills(tight)) return tight;
  }
  if (resources.gpus == 0 || resources.ranks > 1 || !workload.has_nests) return plan;
  // Blocks of its own pay only if the host is several times larger than the GPU; counting tells.
  Plan nested = try_out(HostUse::own_blocks);
  return disk_cost(nested) < disk_cost(plan) ? nested : plan;
}

}  // namespace outcore
