// Every operation, stopped between any two tasks and resumed under other limits.

#include "checkpoint/schedule.hpp"
#include "tests/unit/dice.hpp"
#include "tests/unit/fixtures.hpp"

namespace outcore::test {
namespace {

namespace fs = std::filesystem;

std::vector<Job> jobs_of_order(Index n, const fs::path& folder) {
  const std::string spd = fmt::format("gen:spd:{}", n);
  const std::string square = fmt::format("gen:random:{}:1", n);
  const std::string symmetric = fmt::format("gen:symmetric:{}", n);
  const std::string tall = fmt::format("gen:random:{}x{}:2", n, n / 2);
  const std::string thin = fmt::format("gen:random:{}x2", n);
  const fs::path second = folder / "second.npy";
  return {{.command = "cholesky", .inputs = {spd}, .options = {{"jitter_relative", 0.5}}},
          {.command = "inverse", .inputs = {spd}, .options = {{"assume", Assume::spd}}},
          {.command = "inverse", .inputs = {spd}, .options = {{"assume", Assume::spd}, {"diagonal", true}}},
          {.command = "inverse", .inputs = {square}},
          {.command = "solve", .inputs = {spd, tall}, .options = {{"assume", Assume::spd}}},
          {.command = "solve", .inputs = {square, tall}},
          {.command = "gemm", .inputs = {square, tall}, .further_inputs = {{"add", tall}}},
          {.command = "gram", .inputs = {tall}},
          {.command = "gram", .inputs = {tall}, .options = {{"math", Math::fp16}}},
          {.command = "solve", .inputs = {spd, thin}, .options = {{"assume", Assume::spd}, {"refine", true}}},
          {.command = "solve", .inputs = {spd, thin}, .options = {{"refine", true}}},
          {.command = "lu", .inputs = {square}, .outputs = {{"permutation", second}}},
          {.command = "qr", .inputs = {tall}, .outputs = {{"q", second}}},
          {.command = "eigh", .inputs = {symmetric}},
          {.command = "eigh",
           .inputs = {symmetric},
           .further_inputs = {{"metric", spd}},
           .outputs = {{"vectors", second}}},
          {.command = "eigh",
           .inputs = {symmetric},
           .options = {{"interval", Interval{0, 2}}, {"descending", true}},
           .further_inputs = {{"metric", spd}},
           .outputs = {{"vectors", second}}},
          {.command = "power", .inputs = {spd}, .options = {{"exponent", -0.5}}},
          {.command = "svd", .inputs = {square}, .outputs = {{"u", second}}},
          {.command = "svd", .inputs = {tall}},
          {.command = "lstsq", .inputs = {tall, square}},
          {.command = "pinv", .inputs = {tall}},
          {.command = "convert", .inputs = {tall}}};
}

class Checkpoints : public OnEachDevice {
 protected:
  /// Runs the job until about `commands` have been submitted. False if it ended before that.
  static bool stop_after(Job job, const Limits& limits, Index commands) {
    job.limits = limits;
    job.verify = true;
    std::atomic<bool> stop = false;
    std::atomic<Index> left = commands;
    std::atomic<bool> is_running = false;
    const std::function<void()> heartbeat = [&] {
      if (is_running && --left < 0) stop = true;
    };
    try {
      run(job, {.on_completion = [&](const Completion& /*done*/, double /*fraction*/) { is_running = true; },
                .cancellation = {&stop, &heartbeat}});
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), ErrorKind::cancelled) << error.what();
      return true;
    }
    return false;
  }

  fs::path saved = folder.path() / "saved";
};

OUTCORE_TEST_ON_EACH_DEVICE(Checkpoints);

TEST_P(Checkpoints, AStoppedRunGoesOnUnderOtherLimits) {
  Dice pick(6);
  int resumed = 0;
  int spilled = 0;
  for (const auto& [n, tile] : {Shape{0, 8}, {1, 8}, {17, 16}, {15, 16}, {53, 12}, {64, 16}, {75, 16}}) {
    for (Job job : jobs_of_order(n, folder.path())) {
      job.dtype = all_dtypes.at(pick(0, 3));
      SCOPED_TRACE(fmt::format("{} {} {}", job.command, job.inputs[0].name, name_of(*job.dtype)));
      const Dense expected = result_of(job, roomy(tile));
      const RunRecord whole = report;
      const Index tasks = whole.tally.cpu_tasks + whole.tally.gpu_tasks;

      job.checkpoint = saved;
      const Limits tight = least(job, tile);
      bool stopped = stop_after(job, pick(0, 1) == 0 ? tight : pick.loosen(tight), pick(0, tasks / 2));
      if (stopped) stopped = stop_after(job, roomy(tile), pick(0, tasks / 3));

      // The least budgets for the saved tasks, which only a real run reads.
      Limits later = tight;
      later.tile.reset();
      later.cpus = pick(1, 4);
      if (pick(0, 1) == 0) later.gpus = 0;
      job.outputs["output"] = folder.path() / "result.npy";
      job.verify = true;
      for (job.limits = stopped ? later : roomy(tile);;) {
        try {
          report = run(job);
          break;
        } catch (const Error& error) {
          ASSERT_TRUE(contains(error.what(), "resuming from the checkpoint needs"));
          job.limits = with_named_minima(error, job.limits);
        }
      }
      EXPECT_EQ(report.resumed, stopped);
      EXPECT_TRUE(report.plan.may_exceed_dry_run || report.tally == report.plan.tally);
      EXPECT_LT(report.residual.value(), limit);
      const double condition = !job.options.contains("math")
                                   ? 1 / whole.rcond.value_or(1)
                                   : epsilon_of(DType::f32) / epsilon_of(*job.dtype);
      EXPECT_LT(
          scaled(load(folder.path() / "result.npy") - expected, norm(expected) * condition, n, *job.dtype),
          limit);
      EXPECT_NEAR(report.logdet.value_or(0), whole.logdet.value_or(0), 1e-2);
      EXPECT_TRUE(fs::is_empty(saved));
      resumed += stopped ? 1 : 0;
      spilled += stopped && report.tally.disk_read > 0 ? 1 : 0;
    }
  }
  EXPECT_GT(resumed, 50);
  EXPECT_GT(spilled, 15);
}

TEST_P(Checkpoints, ASaveWritesOnlyWhatHasChanged) {
  constexpr Index tile = 16;
  result_of({.command = "gemm",
             .inputs = {"gen:random:64", "gen:random:64"},
             .checkpoint = saved,
             .checkpoint_every = 0},
            roomy(tile));
  EXPECT_GE(report.checkpoints.value().saves, 64);
  EXPECT_EQ(report.checkpoints.value().bytes,
            64 * tile * tile * size_of(DType::f64));  // a tile for each product
}

TEST(SaveSchedule, ByDefaultSavesTakeASmallShareOfTheTime) {
  for (const double bytes_per_second : {1e8, 5e8, 1e10}) {
    SaveSchedule schedule({});
    constexpr Bytes state = 100 * GiB;
    const double cost = state / bytes_per_second;
    double working = 0;
    int saves = 0;
    for (double waited = 0; saves < 20; ++working) {
      if (!schedule.is_due(++waited, state)) continue;
      schedule.note_save(cost, state);
      waited = 0;
      ++saves;
    }
    EXPECT_LT(saves * cost, 0.05 * working);
    EXPECT_GT(saves * cost, 0.02 * working);
  }
  EXPECT_FALSE(SaveSchedule({}).is_due(59, 0));
  EXPECT_TRUE(SaveSchedule(2).is_due(2, 100 * GiB));
}

}  // namespace
}  // namespace outcore::test
