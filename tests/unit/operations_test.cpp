// Every operation, end to end, against the schoolbook reference.

#include "tests/unit/dice.hpp"
#include "tests/unit/problems.hpp"

namespace outcore::test {
namespace {

class Operations : public OnEachDevice {
 protected:
  void check(const Problem& problem, const Limits& limits) {
    SCOPED_TRACE(fmt::format("{}, tile {}, gpu {}, host {}", problem.name, limits.tile.value_or(0),
                             limits.gpu_memory.value_or(-1), limits.host_memory.value_or(-1)));
    EXPECT_LT(problem.scaled_residual(result_of(problem.job, limits)), limit);
    ASSERT_EQ(report.logdet.has_value(), problem.logdet.has_value());
    const double expected = problem.logdet.value_or(0);
    EXPECT_NEAR(report.logdet.value_or(0), expected,
                limit * epsilon_of(report.dtype) * (1 + std::abs(expected)));
  }
};

OUTCORE_TEST_ON_EACH_DEVICE(Operations);

TEST_P(Operations, SizesAroundTheTile) {
  constexpr Index tile = 16;
  std::uint64_t seed = 0;
  for (const DType dtype : all_dtypes) {
    for (const auto& [n, width] :
         std::initializer_list<Shape>{{0, 3}, {1, 1}, {3, 0}, {15, 17}, {16, 16}, {17, 15}}) {
      for (const Problem& problem : make_problems(folder, dtype, n, width, seed++))
        check(problem, roomy(tile));
    }
  }
}

TEST_P(Operations, AtTheLeastBudgetsEverythingSpills) {
  std::uint64_t seed = 0;
  for (const DType dtype : all_dtypes) {
    for (const Problem& problem : make_problems(folder, dtype, 97, 70, seed++)) {
      check(problem, least(problem.job, 16));
      const bool keeps_results =
          problem.job.command == "cholesky" || has_option(problem.job, "assume", Assume::spd);
      if (!keeps_results) continue;
      EXPECT_GT(report.tally.disk_written, 0) << problem.name;
      EXPECT_GT(report.tally.disk_read, 0) << problem.name;
    }
  }
}

TEST_P(Operations, RandomShapesTilesWorkersAndBudgets) {
  Dice pick(2026);
  int spilled = 0;
  for (int round = 0; round < 10; ++round) {
    const DType dtype = all_dtypes.at(pick(0, 3));
    const Shape shape{pick(20, 140), pick(1, 140)};
    for (const Problem& problem : make_problems(folder, dtype, shape.rows, shape.cols, pick.engine())) {
      check(problem, pick.loosen(least(problem.job, pick(9, 48))));
      spilled += report.tally.disk_read > 0 ? 1 : 0;
    }
  }
  EXPECT_GT(spilled, 10);
}

// Large enough tiles for direct I/O. Every pair of budgets finishes, or names a minimum that does.
TEST_P(Operations, BudgetSweepFromUnderOneTile) {
  const Job job{
      .command = "inverse", .inputs = {"gen:ones-plus-identity:1000"}, .options = {{"assume", Assume::spd}}};
  Dense expected = identity(1000);
  for (Scalar& value : expected.values) value -= 1.0 / 1001;
  const std::vector<Bytes> budgets{1, 200 * KiB, 1200 * KiB, 2500 * KiB, 5 * MiB, 40 * MiB};
  int refused = 0;
  int spilled = 0;
  for (const std::optional<Index> tile : {std::optional<Index>(192), std::optional<Index>()}) {
    for (const Bytes gpu : on_gpu() ? budgets : std::vector<Bytes>{1}) {
      for (const Bytes host : budgets) {
        SCOPED_TRACE(fmt::format("tile {}, gpu {}, host {}", tile.value_or(0), gpu, host));
        Limits limits = roomy(tile);
        limits.gpu_memory = gpu;
        limits.host_memory = host;
        const Limits raised = raised_to_minimum(job, limits);
        refused += raised.host_memory != host || raised.gpu_memory != gpu ? 1 : 0;
        EXPECT_LT(scaled(result_of(job, raised) - expected, 1000, 1000, DType::f64), limit);
        spilled += report.tally.disk_read > 0 ? 1 : 0;
      }
    }
  }
  EXPECT_GE(refused, 3);
  EXPECT_GE(spilled, 6);
}

TEST_P(Operations, VerifiesTilesWhereThereIsNoOutput) {
  for (Problem& problem : make_problems(folder, DType::c128, 50, 40, 5)) {
    problem.job.verify = true;
    problem.job.limits = least(problem.job, 16);
    const double residual = run(problem.job).residual.value_or(0);
    EXPECT_GT(residual, 0) << problem.name;
    EXPECT_LT(residual, limit) << problem.name;
  }
}

TEST_P(Operations, JitterIsAbsolutePlusRelative) {
  Dense a = identity(40);
  for (Index i = 0; i < 40; ++i) a(i, i) = i % 2 == 0 ? 0 : 8;
  const Job job{.command = "cholesky",
                .inputs = {folder.save("a", a, DType::f64)},
                .options = {{"jitter", 0.5}, {"jitter_relative", 0.125}}};
  const Dense l = result_of(job, roomy(16));
  EXPECT_NEAR(report.jitter.value_or(0), 1, 1e-14);
  EXPECT_NEAR(l(38, 38).real(), 1, 1e-14);
  EXPECT_NEAR(l(39, 39).real(), 3, 1e-14);
}

TEST_P(Operations, IllConditionedKernelMatrix) {
  constexpr Index n = 200;
  for (const DType dtype : {DType::f32, DType::f64}) {
    Dense a = 2000 * epsilon_of(dtype) * identity(n);
    for (Index j = 0; j < n; ++j) {
      for (Index i = 0; i < n; ++i) a(i, j) += std::exp(-std::pow(static_cast<double>(i - j) / 20, 2));
    }
    const std::string file = folder.save("a", a, dtype);
    const Dense x =
        result_of({.command = "inverse", .inputs = {file}, .options = {{"assume", Assume::spd}}}, roomy(24));
    EXPECT_GT(norm(a) * norm(x) * epsilon_of(dtype), 1e-3);
    EXPECT_LT(scaled(load(file) * x - identity(n), norm(a) * norm(x), n, dtype), 1);
  }
}

TEST_P(Operations, ScaleDoesNotMatter) {
  const Dense a = random_spd(40, DType::f64, 1);
  for (const double scale : {0x1p-900, 0x1p900}) {
    const Job job{.command = "inverse",
                  .inputs = {folder.save("a", scale * a, DType::f64)},
                  .options = {{"assume", Assume::spd}}};
    const Dense x = scale * result_of(job, roomy(16));
    EXPECT_LT(scaled(a * x - identity(40), norm(a) * norm(x), 40, DType::f64), limit);
  }
}

}  // namespace
}  // namespace outcore::test
