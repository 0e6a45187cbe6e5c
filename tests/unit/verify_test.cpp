// --verify must be able to fail.

#include "api/operation.hpp"
#include "io/formats.hpp"
#include "tests/unit/problems.hpp"
#include "tests/unit/shuffled_executor.hpp"

namespace outcore::test {
namespace {

double verdict_on(const Folder& folder, const Job& job, const Dense& result, DType dtype) {
  const auto operation = make_operation(job, 1);
  const ResultForm& form = operation->results.front().form;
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
  return operation->verify_all(graph, {{&tiles}}).residual;
}

TEST(Verify, OneWrongEntryFails) {
  const Folder folder;
  for (const DType dtype : all_dtypes) {
    for (Problem& problem : make_problems(folder, dtype, 40, 35, 7)) {
      if (problem.job.diagonal) continue;  // its check is of the tiles that it is made from
      SCOPED_TRACE(problem.name);
      problem.job.output = folder.path() / "result.npy";
      run(problem.job);
      Dense result = load(*problem.job.output);
      EXPECT_LT(verdict_on(folder, problem.job, result, dtype), limit);

      Scalar& entry = problem.job.upper ? result(3, 30) : result(30, 3);
      entry += norm(result) * (is_double_precision(dtype) ? 1e-9 : 0.1);
      EXPECT_GT(verdict_on(folder, problem.job, result, dtype), limit);
      entry = std::nan("");
      EXPECT_TRUE(std::isnan(verdict_on(folder, problem.job, result, dtype)));
    }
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
