// Traffic and peaks at full scale, from dry runs that allocate nothing.

#include <cmath>
#include <numbers>

#include "job/registry.hpp"
#include "linalg/common/check_tasks.hpp"
#include "plan/distributed_graph.hpp"
#include "tests/unit/fixtures.hpp"

namespace outcore::test {
namespace {

Plan plan_for(const Job& job, const Resources& resources) {
  const auto operation = make_operation(job, {});
  Plan plan = make_plan(operation->workload, resources, [&](Graph& graph) {
    const Outlet outlet{.on_final = [&](Tile tile) { graph.submit(CheckResult{}, tile); }};
    operation->submit(graph, std::vector(operation->results.size(), outlet));
  });
  EXPECT_LE(plan.peak_gpu(plan.tally), resources.gpu_budget);
  EXPECT_LE(plan.peak_host(plan.tally), resources.host_budget);
  return plan;
}

Job cholesky(Index n) { return {.command = "cholesky", .inputs = {fmt::format("gen:spd:{}", n)}}; }

/// The fewest bytes that any f64 schedule of n³ · `share` multiply-adds can read into `memory` bytes.
double lower_bound(Index n, double share, Bytes memory) {
  return 8 * share * volume(n, n, n) / std::sqrt(static_cast<double>(memory) / 8);
}

const double cholesky_share = 1 / (3 * std::numbers::sqrt2);

TEST(Plan, GpuTrafficIsNearTheLowerBound) {
  constexpr Index n = 100'000;
  const Resources resources{16, 1, 4 * GiB, 512 * GiB};
  const Plan factor = plan_for(cholesky(n), resources);
  EXPECT_LT(factor.tally.to_gpu, 2.5 * lower_bound(n, cholesky_share, 4 * GiB));
  EXPECT_LT(factor.tally.from_gpu, 1.1 * 4 * n * n) << "each result tile should leave once";
  EXPECT_EQ(factor.tally.scratch_extent, 0);

  const Plan product =
      plan_for({.command = "gemm", .inputs = {"gen:random:100000", "gen:random:100000"}}, resources);
  EXPECT_LT(product.tally.to_gpu, 1.6 * lower_bound(n, 2, 4 * GiB));
  EXPECT_LT(product.tally.from_gpu, 1.1 * 8 * n * n);
}

TEST(Plan, DiskTrafficFollowsTheHostBudgetNotTheGpus) {
  constexpr Index n = 200'000;
  const Plan plan = plan_for(cholesky(n), {16, 1, 2 * GiB, 32 * GiB});
  EXPECT_LT(plan.tally.disk_read, 2 * lower_bound(n, cholesky_share, 32 * GiB));
  EXPECT_LT(plan.tally.disk_written, 1.1 * 4 * n * n);
}

TEST(Plan, EachOfManyRanksHoldsItsShareAndReceivesEachPanelOnce) {
  constexpr Index n = 65'536;
  const Plan alone = plan_for(cholesky(n), {4, 0, 0, 64 * GiB});
  for (const int ranks : {2, 3, 4, 6, 16}) {
    const Plan plan = plan_for(cholesky(n), {.cpus = 4, .host_budget = 64 * GiB, .ranks = ranks});
    const Tally total = Tally::total_of(plan.rank_tallies);
    const auto [rows, cols] = plan.residency.grid;
    EXPECT_LT(plan.peak_host(total) * ranks, alone.peak_host(alone.tally) / 4 * 5) << ranks;
    EXPECT_LT(total.sent, Index{rows + cols - 2} * 4 * n * n / 10 * 11) << ranks;
    EXPECT_EQ(total.sent, total.received);
  }
}

TEST(Plan, NoRankGathersTheMatrix) {
  for (const Job& job :
       {Job{.command = "lu"}, Job{.command = "inverse"}, Job{.command = "qr"}, Job{.command = "svd"},
        Job{.command = "eigh", .options = {{"with_vectors", true}}}}) {
    Job large = job;
    large.inputs = {"gen:symmetric:6144"};
    const auto peak_on = [&](int ranks) {
      return Tally::total_of(
                 plan_for(large, {.cpus = 4, .host_budget = 64 * GiB, .tile = 256, .ranks = ranks})
                     .rank_tallies)
          .host_extent;
    };
    EXPECT_LT(peak_on(4), peak_on(1) / 2) << job.command;
  }
}

TEST(Plan, RanksShareTheReflectorsAndSendTheFactorsOnce) {
  constexpr Index n = 8192;
  const Resources resources{.cpus = 4, .host_budget = 640 * MiB, .tile = 256, .ranks = 4};
  const Plan vectors = plan_for(
      {.command = "eigh", .inputs = {"gen:minij:8192"}, .options = {{"with_vectors", true}}}, resources);
  const auto [least, most] = std::ranges::minmax(vectors.rank_tallies, {}, &Tally::host_extent);
  EXPECT_LT(most.host_extent, least.host_extent * 3 / 2);
  EXPECT_EQ(most.scratch_extent, 0);
  const Plan lu = plan_for({.command = "lu", .inputs = {"gen:random:8192"}}, resources);
  EXPECT_LT(Tally::total_of(lu.rank_tallies).sent, 3 * (8 * n * n));
}

TEST(Plan, TheGpusOfEachRankGetEqualShares) {
  struct FlopCounter final : InstructionSink {
    void push(Instruction command) override {
      if (route_of(command).lane == Lane::gpu) flops.at(route_of(command).gpu) += command.flops;
    }
    void drain() override {}
    std::array<double, 4> flops{};
  };
  for (const int ranks : {1, 4}) {
    const Job job = cholesky(200'000);
    const Plan plan = plan_for(
        job, {.cpus = 16, .gpus = 4, .gpu_budget = 4 * GiB, .host_budget = 512 * GiB, .ranks = ranks});
    std::deque<FlopCounter> counters(ranks);
    std::map<int, InstructionSink*> executors;
    for (int rank = 0; rank < ranks; ++rank) executors[rank] = &counters[rank];
    const auto graph = make_graph(plan.residency, executors);
    const auto operation = make_operation(job, {});
    operation->submit(*graph, std::vector<Outlet>(1));
    graph->wait();
    const double share = operation->workload.flops / 4 / ranks;
    for (const FlopCounter& counter : counters) {
      for (const double flops : counter.flops) EXPECT_NEAR(flops, share, 0.15 * share) << ranks;
    }
  }
}

TEST(Plan, ThreeTightTiersMoveLittle) {
  const Plan plan = plan_for(cholesky(49'152), {16, 1, 2 * GiB, 4 * GiB});
  EXPECT_GT(plan.tally.disk_read, 0);
  EXPECT_LT(plan.tally.disk_read + plan.tally.disk_written, 20e9);
}

TEST(Plan, TheInverseTakesLittleMoreThanOneTriangle) {
  constexpr Index n = 65'536;
  for (const int gpus : {0, 1}) {
    const Job job{.command = "inverse", .inputs = {"gen:spd:65536"}, .options = {{"assume", Assume::spd}}};
    const Plan plan = plan_for(job, {16, gpus, 4 * GiB, 512 * GiB});
    EXPECT_LT(plan.peak_host(plan.tally), 1.35 * 4 * n * n) << gpus;
  }
}

TEST(Plan, AMatrixThatJustFitsDoesNotSpill) {
  const Plan plan = plan_for(cholesky(65'536), {16, 1, 4 * GiB, 18 * GiB});
  EXPECT_EQ(plan.tally.scratch_extent, 0);
}

TEST(Plan, KeepsAtLeastWhatTheEarlyRefusalAssumes) {
  const std::string tall = "gen:random:60000x2000";
  const std::string spd = "gen:spd:8000";
  const std::string column = "gen:random:8000x1";
  for (const Job& job :
       std::vector<Job>{{.command = "cholesky", .inputs = {spd}},
                        {.command = "solve", .inputs = {spd, column}, .options = {{"assume", Assume::spd}}},
                        {.command = "solve", .inputs = {spd, column}, .options = {{"refine", true}}},
                        {.command = "lu", .inputs = {spd}},
                        {.command = "eigh", .inputs = {spd}},
                        {.command = "svd", .inputs = {spd}},
                        {.command = "qr", .inputs = {spd}},
                        {.command = "qr", .inputs = {tall}},
                        {.command = "qr", .inputs = {tall}, .verify = true}}) {
    const auto operation = make_operation(job, {});
    const Workload& workload = operation->workload;
    const Plan plan = make_plan(workload, {.cpus = 2, .host_budget = 64 * MiB}, [&](Graph& graph) {
      operation->submit(graph, std::vector(operation->results.size(), Outlet{.keep = false}));
    });
    EXPECT_GE(plan.tally.host_extent + plan.tally.scratch_extent,
              workload.least_held * static_cast<double>(size_of(workload.tile_dtype())))
        << job.command;
  }
}

TEST(Plan, ThinMatricesGetLongTiles) {
  const Plan plan =
      plan_for({.command = "gram", .inputs = {"gen:random:30000000x300"}}, {16, 1, 4 * GiB, 8 * GiB});
  EXPECT_LT(plan.tally.gpu_tasks, 5000);
  EXPECT_EQ(plan.tally.scratch_extent, 0);
}

TEST(Plan, SlicesOfLuNeverEvictEachOther) {
  constexpr Bytes matrix = Bytes{65536} * 65536 * 8;
  for (const Bytes budget : {4 * GiB, 6 * GiB, 8 * GiB, 16 * GiB}) {
    const Plan plan = plan_for({.command = "lu", .inputs = {"gen:random:65536"}}, {16, 1, budget, 100 * GiB});
    EXPECT_LT(plan.tally.from_gpu, 2 * matrix) << budget;
  }
}

Job eigh(Index n) { return {.command = "eigh", .inputs = {fmt::format("gen:minij:{}", n)}}; }

TEST(Plan, EigenvaluesTakeLittleMoreThanOneTriangle) {
  constexpr Index n = 52'500;
  const Plan plan = plan_for(eigh(n), {16, 1, 16 * GiB, 100 * GiB});
  EXPECT_LT(plan.peak_host(plan.tally), 1.25 * 4 * n * n);
  EXPECT_LT(plan.tally.to_gpu, 1.15 * 4 * n * n) << "a triangle that fits should cross the link once";
  EXPECT_LT(plan.tally.from_gpu, 8 * n * 1024) << "only the wide band should come back";
}

TEST(Plan, TheCostOfVectorsFollowsTheSubset) {
  const auto plan_for_largest = [](Index count) {
    Job job = eigh(10'000);
    job.options["with_vectors"] = true;
    job.options["largest"] = count;
    job.options["method"] = Method::direct;
    return plan_for(job, {16, 0, 0, 100 * GiB});
  };
  const Plan one = plan_for_largest(1);
  const Plan tenth = plan_for_largest(1000);
  const Plan all = plan_for_largest(10'000);
  EXPECT_LT(tenth.effort - one.effort, (all.effort - one.effort) / 6);
  EXPECT_LT(tenth.tally.host_extent - one.tally.host_extent,
            (all.tally.host_extent - one.tally.host_extent) / 6);
}

TEST(Plan, OneTileRunsOnTheCallersThread) {
  EXPECT_TRUE(plan_for(cholesky(100), {16, 0, 0, GiB}).workers.serial);
  EXPECT_FALSE(plan_for(cholesky(2000), {16, 0, 0, GiB}).workers.serial);
}

TEST(Plan, ATinyTileIsRefusedBeforeAnyReplay) {
  const auto plan = [] { plan_for(cholesky(100'000), {1, 0, 0, GiB, 2}); };
  EXPECT_TRUE(contains(message_of(ErrorKind::usage, plan), "use a larger tile"));
}

}  // namespace
}  // namespace outcore::test
