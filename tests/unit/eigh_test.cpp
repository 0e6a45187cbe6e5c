// eigh and power, end to end. tests/cli/test_eigh.py has the public matrices.

#include <numbers>

#include "job/registry.hpp"
#include "kernels/tile/scalar.hpp"
#include "plan/layout.hpp"
#include "tests/emulated_gpu/device.hpp"
#include "tests/unit/dice.hpp"
#include "tests/unit/fixtures.hpp"
#include "tests/unit/shuffled_executor.hpp"

namespace outcore::test {
namespace {

/// The larger of LAPACK's two figures, for A V = B V Λ and Vᴴ B V = I.
double judge_pairs(const Dense& a, const Dense& b, const Dense& w, const Dense& v, DType dtype) {
  const auto ascends = [](Scalar x, Scalar y) { return x.real() < y.real(); };
  if (!std::is_sorted(w.values.begin(), w.values.end(), ascends)) return limit;
  const double residual =
      scaled(a * v - b * v * diagonal_matrix(w), norm(a) * std::sqrt(norm(b)), a.rows, dtype);
  return max_or_nan(residual, scaled(apply(Op::adjoint, v) * b * v - identity(v.cols), 1, a.rows, dtype));
}

Dense outer_square(const Dense& column) { return column * apply(Op::adjoint, column); }

Dense column_of(Index n, const std::function<double(Index)>& entry) {
  Dense column(n, 1);
  for (Index i = 0; i < n; ++i) column(i, 0) = entry(i);
  return column;
}

class Eigh : public OnEachDevice {
 protected:
  [[nodiscard]] Job job_on(const Dense& a, DType dtype) const {
    return {.command = "eigh", .inputs = {folder.save("a", a, dtype)}};
  }

  /// Checks the pairs, and that a run without vectors gives the same values.
  Dense check(Job job, const Limits& limits) {
    const Dense a = load(job.inputs.front().name);
    SCOPED_TRACE(fmt::format("n = {}, tile {}, gpu {}, host {}", a.rows, limits.tile.value_or(0),
                             limits.gpu_memory.value_or(-1), limits.host_memory.value_or(-1)));
    job.outputs["vectors"] = {};
    const Dense alone = result_of(job, limits);
    job.outputs["vectors"] = folder.path() / "v.npy";
    std::filesystem::remove(folder.path() / "v.npy");
    Dense w = result_of(job, limits);
    SCOPED_TRACE(name_of(report.dtype));
    EXPECT_LT(report.orthogonality.value_or(limit), limit);
    const Dense metric =
        job.further_inputs.empty() ? identity(a.rows) : load(job.further_inputs.at("metric").name);
    EXPECT_LT(judge_pairs(a, metric, w, load(folder.path() / "v.npy"), report.dtype), limit);
    EXPECT_LT(scaled(apply(Op::transpose, w - alone), norm(a), a.rows, report.dtype), 3);
    return w;
  }

  [[nodiscard]] Limits least_with_vectors(Job job, Index tile) const {
    job.options["with_vectors"] = true;
    return least(job, tile);
  }
};

OUTCORE_TEST_ON_EACH_DEVICE(Eigh);

// With this tile, the band is 8 wide.
TEST_P(Eigh, SizesAroundTheBandAndTheTile) {
  for (const DType dtype : all_dtypes) {
    for (const Index n : {0, 1, 2, 7, 8, 9, 15, 16, 17, 23, 24, 25, 33}) {
      check(job_on(random_hermitian(n, dtype, n), dtype), roomy(16));
    }
    for (const Index tile : {1, 2, 5})
      check(job_on(random_hermitian(tile + 2, dtype, 1), dtype), roomy(tile));
  }
}

TEST_P(Eigh, SeveralPanelsInAGroup) {
  const Index n = on_gpu() ? 530 : 200;
  check(job_on(random_hermitian(n, DType::c64, 1), DType::c64), roomy(n - 9));
  check(job_on(random_hermitian(n, DType::f64, 1), DType::f64), roomy(n - 1));
}

TEST_P(Eigh, AtTheLeastBudgetsEverythingSpills) {
  for (const DType dtype : all_dtypes) {
    Job job = job_on(random_hermitian(120, dtype, 1), dtype);
    if (is_complex(dtype))
      job.further_inputs.emplace("metric", folder.save("b", random_spd(120, dtype, 2), dtype));
    check(job, least_with_vectors(job, 32));
    EXPECT_GT(report.tally.disk_written, 0);
    EXPECT_GT(report.tally.disk_read, 0);
  }
  const Job values{.command = "eigh", .inputs = {"gen:symmetric:300"}};
  result_of(values, least(values, 32));
  EXPECT_GT(report.tally.disk_read, 0);
}

TEST_P(Eigh, RandomOrdersTilesSubsetsAndBudgets) {
  Dice pick(2026);
  int spilled = 0;
  for (int round = 0; round < 24; ++round) {
    const DType dtype = all_dtypes.at(pick(0, 3));
    const Index n = pick(3, 110);
    Job job = job_on(random_hermitian(n, dtype, pick.engine()), dtype);
    if (pick(0, 2) == 0)
      job.further_inputs.emplace("metric", folder.save("b", random_spd(n, dtype, pick.engine()), dtype));
    if (const Index first = pick(0, n); pick(0, 1) == 0) job.options["index"] = Range{first, pick(first, n)};
    check(job, pick.loosen(least_with_vectors(job, pick(n / 5 + 1, n))));
    spilled += report.tally.disk_read > 0 ? 1 : 0;
  }
  EXPECT_GT(spilled, 4);
}

TEST_P(Eigh, MatricesThatBreakOtherSolvers) {
  constexpr Index n = 90;
  const Dense ones = column_of(n, [](Index) { return 1; });
  const Dense graded =
      column_of(n, [](Index i) { return 1e-7 * std::pow(3e6, static_cast<double>(i) / (n - 1)); });
  const Dense sparse = column_of(n, [](Index i) { return i % 13 == 0 ? static_cast<double>(i) - 40.5 : 0; });
  for (const Index tile : {20, 64, 90}) {
    EXPECT_EQ(norm(check(job_on(Dense(n, n), DType::f64), roomy(tile))), 0);
    const Dense w = check(job_on(identity(n) + outer_square(ones), DType::f64), roomy(tile));
    EXPECT_LT(scaled(w - column_of(n, [](Index i) { return i < n - 1 ? 1 : n + 1; }), n, n, DType::f64),
              limit);
    check(job_on(outer_square(graded), DType::f32), roomy(tile));
    const Dense diagonal = check(job_on(diagonal_matrix(sparse), DType::c64), roomy(tile));
    EXPECT_EQ(std::count(diagonal.values.begin(), diagonal.values.end(), 0.0), n - 7);
    for (const double scale : {1e290, 1e-290}) {
      check(job_on(scale * random_hermitian(n, DType::c128, 1), DType::c128), roomy(tile));
    }
    for (const double scale : {1e30, 1e-30}) {
      check(job_on(scale * random_hermitian(n, DType::f32, 1), DType::f32), roomy(tile));
    }
  }
}

TEST_P(Eigh, SubsetsAreSlicesOfTheSpectrum) {
  constexpr Index n = 70;
  const Dense spectrum = column_of(n, [](Index i) {
    return 1 /
           (4 * std::pow(std::sin(static_cast<double>(2 * (n - i) - 1) * std::numbers::pi / (4 * n + 2)), 2));
  });
  const Job all{.command = "eigh", .inputs = {"gen:minij:70"}};
  std::array<Job, 4> jobs{all, all, all, all};
  jobs[1].options["largest"] = 5;
  jobs[2].options["smallest"] = 33;
  jobs[3].options["index"] = Range{17, 50};
  const std::array<Range, 4> slices{{{0, n}, {65, n}, {0, 33}, {17, 50}}};
  for (const Index tile : {16, 70}) {
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      const Range slice = slices.at(i);
      const Dense expected =
          column_of(slice.size(), [&](Index k) { return spectrum(slice.first + k, 0).real(); });
      EXPECT_LT(scaled(check(jobs.at(i), roomy(tile)) - expected, norm(spectrum), n, DType::f64), 1);
    }
  }
}

TEST_P(Eigh, AMetricThatIsNotDefiniteIsNamedFirst) {
  Dense b = random_spd(60, DType::f64, 1);
  b(41, 41) = -1;
  Job job = job_on(random_hermitian(60, DType::f64, 1), DType::f64);
  job.further_inputs.emplace("metric", folder.save("b", b, DType::f64));
  job.limits = roomy(16);
  Hooks hooks;
  hooks.on_completion = [](const Completion& done, double /*fraction*/) {
    EXPECT_TRUE(done.instruction.stage.empty() || done.instruction.stage == "factor metric");
  };
  EXPECT_TRUE(contains(message_of(ErrorKind::numerical, [&] { run(job, hooks); }),
                       "b.npy is not positive definite: its leading minor of order 42"));
}

TEST_P(Eigh, NanIsRefusedBeforeTheReduction) {
  Dense a = random_hermitian(60, DType::f64, 1);
  a(58, 57) = a(57, 58) = std::nan("");
  Job job = job_on(a, DType::f64);
  job.limits = roomy(16);
  Hooks hooks;
  hooks.on_completion = [](const Completion& done, double /*fraction*/) {
    EXPECT_NE(name_of(done.instruction), "panel qr");
  };
  EXPECT_TRUE(contains(message_of(ErrorKind::input, [&] { run(job, hooks); }), "NaN at row 57, column 58"));
}

TEST_P(Eigh, Powers) {
  for (const DType dtype : all_dtypes) {
    for (const Index n : {0, 1, 16, 17, 50}) {
      const auto power = [&](const Dense& a, double exponent) {
        const Job job{
            .command = "power", .inputs = {folder.save("a", a, dtype)}, .options = {{"exponent", exponent}}};
        Dense x = result_of(job, n < 50 ? roomy(16) : least(job, 16));
        EXPECT_EQ(report.rank, n);
        return x;
      };
      const Dense a = random_spd(n, dtype, 1);
      const Dense whitening = power(a, -0.5);
      EXPECT_LT(scaled(whitening * a * whitening - identity(n), 30, n, dtype), limit);
      const Dense indefinite = random_hermitian(n, dtype, 2);
      const Dense cube = indefinite * indefinite * indefinite;
      EXPECT_LT(scaled(power(indefinite, 3) - cube, norm(cube), n, dtype), limit);
    }
  }
}

TEST_P(Eigh, PowersOfASingularMatrix) {
  const Dense root = random_matrix({40, 6}, DType::f64, 1);
  const Dense a = outer_square(root);
  Job job{.command = "power",
          .inputs = {folder.save("a", a, DType::f64)},
          .options = {{"exponent", 0.5}},
          .limits = roomy(16)};
  const Dense x = result_of(job, roomy(16));
  EXPECT_LT(scaled(x * x - a, norm(a), 40, DType::f64), limit);

  job.options["exponent"] = -1.0;
  EXPECT_TRUE(contains(message_of(ErrorKind::numerical, [&] { run(job); }), "Pass --rcond"));
  job.options["rcond"] = 1e-10;
  const Dense pseudo_inverse = result_of(job, roomy(16));
  EXPECT_EQ(report.rank, 6);
  EXPECT_LT(scaled(a * pseudo_inverse * a - a, norm(a), 40, DType::f64), limit);
  EXPECT_LT(norm(pseudo_inverse), 1);

  job.options["exponent"] = 0.5;
  job.inputs = {folder.save("a", a - identity(40), DType::f64)};
  EXPECT_TRUE(contains(message_of(ErrorKind::numerical, [&] { run(job); }), "not positive semidefinite"));
}

/// The tasks that a GPU would get, in a random order.
void run_as_on_a_gpu(const Folder& folder, Index n, DType dtype, Index tile, Bytes spare, Device& gpu) {
  const Dense a = random_hermitian(n, dtype, 1);
  const Job job{
      .command = "eigh", .inputs = {folder.save("a", a, dtype)}, .options = {{"with_vectors", true}}};
  const auto operation = make_operation(job, {});
  const Tiling tiling(operation->workload, tile, {.gpus = 1});
  const Resources resources{2, 1, tiling.least_gpu_budget() + spare, tiling.least_host_budget() + spare};
  const Plan plan = lay_out(operation->workload, resources, tile, HostUse::prefetch);
  ShuffledExecutor executor(n, gpu);
  TieredGraph graph(plan.residency, executor);
  std::array results{Dense(n, 1), Dense(n, n)};
  const auto into = [&](Dense& result) {
    const Inspect keep{[&result](TileView view) { result.copy_from(view); }};
    return Outlet{[&graph, keep](Tile done) { graph.submit(keep, done); }, false};
  };
  operation->submit(graph, {into(results[0]), into(results[1])});
  graph.wait();
  EXPECT_LT(judge_pairs(a, identity(n), results[0], results[1], dtype), limit);
  EXPECT_GT(executor.tally.gpu_tasks, 0);
  EXPECT_LE(plan.peak_gpu(executor.tally), resources.gpu_budget);
}

TEST(EighWithoutAGpu, TheTasksOfAGpuInAnyOrder) {
  const Folder folder;
  for (const Bytes spare : {Bytes{0}, 200 * KiB, 100 * MiB}) {
    run_as_on_a_gpu(folder, 101, DType::c128, 24, spare, host::device());
    run_as_on_a_gpu(folder, 150, DType::f32, 70, spare, host::device());
  }
}

TEST(EighWithoutAGpu, TheCudaKernelsOnEmulatedThreads) {
  run_as_on_a_gpu(Folder(), 37, DType::c64, 16, MiB, emulated_gpu());
}

}  // namespace
}  // namespace outcore::test
