// --verify must be able to fail.

#include "io/formats.hpp"
#include "job/registry.hpp"
#include "tests/unit/problems.hpp"
#include "tests/unit/shuffled_executor.hpp"

namespace outcore::test {
namespace {

double verdict_on(const Folder& folder, const Job& job, const Dense& result, DType dtype) {
  const auto operation = make_operation(job, {});
  const ResultForm& form = operation->results.front();
  const Reading reading{.dtype = dtype,
                        .structure = form.structure,
                        .triangle = form.structure == Structure::general
                                        ? std::nullopt
                                        : std::optional(form.as_adjoint ? Triangle::upper : Triangle::lower),
                        .allow_non_finite = true};
  ShuffledExecutor executor(1);
  TieredGraph graph({.tile = 16}, executor);
  const TiledMatrix tiles =
      tiles_of(graph, std::make_shared<Input>(open_source(folder.save("judged", result, dtype)), reading));
  return operation->verify(graph, {{&tiles}}).residual;
}

TEST(Verify, OneWrongEntryFails) {
  const Folder folder;
  for (const DType dtype : all_dtypes) {
    for (Problem& problem : make_problems(folder, dtype, 40, 35, 7)) {
      if (has_option(problem.job, "diagonal", true))
        continue;  // its check is of the tiles that it is made from
      SCOPED_TRACE(problem.name);
      problem.job.outputs["output"] = folder.path() / "result.npy";
      run(problem.job);
      Dense result = load(folder.path() / "result.npy");
      EXPECT_LT(verdict_on(folder, problem.job, result, dtype), limit);

      Scalar& entry = has_option(problem.job, "upper", true) ? result(3, 30) : result(30, 3);
      entry += norm(result) * (is_double_precision(dtype) ? 1e-9 : 0.1);
      EXPECT_GT(verdict_on(folder, problem.job, result, dtype), limit);
      entry = std::nan("");
      EXPECT_TRUE(std::isnan(verdict_on(folder, problem.job, result, dtype)));
    }
  }
}

Residuals verdict_on_pairs(const Folder& folder, const Job& job, const Dense& w, const Dense& v) {
  ShuffledExecutor executor(1);
  TieredGraph graph({.tile = 16}, executor);
  const auto tiles = [&](const std::string& name, const Dense& a, DType dtype) {
    const Reading reading{.dtype = dtype, .allow_non_finite = true};
    return tiles_of(graph, std::make_shared<Input>(open_source(folder.save(name, a, dtype)), reading));
  };
  const TiledMatrix values = tiles("judged values", w, DType::f64);
  const TiledMatrix vectors = tiles("judged vectors", v, DType::c128);
  return make_operation(job, {})->verify(graph, {{&values}, {&vectors}});
}

TEST(Verify, OneWrongEigenvalueOrVectorFails) {
  const Folder folder;
  Job job{.command = "eigh", .inputs = {folder.save("a", random_hermitian(40, DType::c128, 1), DType::c128)}};
  for (const bool has_metric : {true, false}) {
    job.further_inputs.clear();
    if (has_metric)
      job.further_inputs.emplace("metric", folder.save("b", random_spd(40, DType::c128, 2), DType::c128));
    job.outputs["output"] = folder.path() / "w.npy";
    job.outputs["vectors"] = folder.path() / "v.npy";
    run(job);
    const Dense w = load(folder.path() / "w.npy");
    const Dense v = load(folder.path() / "v.npy");
    Dense wrong = w;
    wrong(7, 0) += 1e-8;
    EXPECT_LT(verdict_on_pairs(folder, job, w, v).residual, limit);
    EXPECT_GT(verdict_on_pairs(folder, job, wrong, v).residual, limit);
    const Residuals too_long = verdict_on_pairs(folder, job, w, (1 + 1e-9) * v);
    EXPECT_LT(too_long.residual, limit);
    EXPECT_GT(too_long.orthogonality.value_or(0), limit);
    if (has_metric) continue;

    job.outputs["vectors"] = {};
    EXPECT_LT(verdict_on_pairs(folder, job, w, v).residual, limit);
    EXPECT_GT(verdict_on_pairs(folder, job, wrong, v).residual, limit);
    wrong(30, 0) -= 1e-8;  // the trace is right again
    EXPECT_GT(verdict_on_pairs(folder, job, wrong, v).residual, limit);
    wrong(30, 0) = std::nan("");
    EXPECT_TRUE(std::isnan(verdict_on_pairs(folder, job, wrong, v).residual));
  }
}

TEST(Verify, AWrongEntryOfRFailsBesideAHugeColumn) {
  const Folder folder;
  Dense a(3, 2);
  a(0, 0) = 1e105;
  a(1, 1) = 3;
  a(2, 1) = 4;
  Dense q(3, 2);
  q(0, 0) = 1;
  q(1, 1) = 0.6;
  q(2, 1) = 0.8;
  const auto residual = [&](double last) {
    const auto operation =
        make_operation({.command = "qr", .inputs = {folder.save("a", a, DType::f64)}, .verify = true}, {});
    operation->prepare({});
    ShuffledExecutor executor(1);
    TieredGraph graph({.tile = 16}, executor);
    const auto tiles = [&](const std::string& name, const Dense& of) {
      return tiles_of(graph,
                      std::make_shared<Input>(open_source(folder.save(name, of, DType::f64)), Reading{}));
    };
    Dense r(2, 2);
    r(0, 0) = 1e105;
    r(1, 1) = last;
    const TiledMatrix r_tiles = tiles("r", r);
    const TiledMatrix q_tiles = tiles("q", q);
    return operation->verify(graph, {{&r_tiles}, {&q_tiles}}).residual;
  };
  EXPECT_LT(residual(5), limit);
  EXPECT_GT(residual(5 + 1e-9), limit);
}

class VerifyOnAGpu : public OnEachDevice {
 protected:
  /// The residual of the job's Cholesky factor over its limit, when the updates may or may not use TF32.
  static double share_of_limit(const Job& job, bool tf32) {
    const auto operation = make_operation(job, {});
    double residual = 0;
    const auto program = [&](Graph& graph) {
      graph.allow_tf32(tf32);
      const std::vector<TiledMatrix> l = operation->submit(graph, {Outlet{}}).matrices;
      graph.allow_tf32(false);
      residual = operation->verify(graph, {{.matrix = l.data(), .reloadable = false}}).residual;
    };
    const Resources resources{
        .cpus = 4, .gpus = 1, .gpu_budget = GiB, .host_budget = 8 * GiB, .gpu_ids = {0}};
    const Plan plan = make_plan(operation->workload, resources, program, {});
    WarmStart warm;
    const auto executor = start_executor(
        plan, {.scratch_directory = ".", .on_completion = [](const Completion& /*done*/) {}, .warm = &warm});
    TieredGraph graph(plan.residency, *executor);
    program(graph);
    return residual / operation->verify_limit;
  }
};

INSTANTIATE_TEST_SUITE_P(On, VerifyOnAGpu, ::testing::Values(Hardware::gpu), hardware_name);

TEST_P(VerifyOnAGpu, ATf32FactorOfAKernelMatrixFails) {
  for (const Index n : {4096, 8192}) {
    const Job job{.command = "cholesky", .inputs = {fmt::format("gen:kernel:{}", n)}, .dtype = DType::f32};
    EXPECT_LT(share_of_limit(job, false), 1) << n;
    EXPECT_GT(share_of_limit(job, true), 1) << n;
  }
}

TEST(Verify, AZeroMatrixIsNoLongSinglePrecisionProduct) {
  const Job job{
      .command = "gemm", .inputs = {"gen:random:8x50000:1", "gen:random:50000x8:2"}, .dtype = DType::f32};
  EXPECT_GT(verdict_on(Folder(), job, Dense(8, 8), DType::f32), limit);
}

TEST(Verify, ACopyMustBeExact) {
  const Folder folder;
  Dense a = random_matrix({40, 35}, DType::f64, 1);
  a(1, 2) = std::nan("");
  const Job job{.command = "convert", .inputs = {folder.save("a", a, DType::f64)}};
  EXPECT_EQ(verdict_on(folder, job, a, DType::f64), 0);
  a(39, 34) *= 1 + 1e-15;
  EXPECT_GT(verdict_on(folder, job, a, DType::f64), limit);
}

}  // namespace
}  // namespace outcore::test
