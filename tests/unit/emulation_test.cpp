// Whole operations with every product emulated, on emulated threads and in a shuffled order.

#include "job/registry.hpp"
#include "linalg/common/operation.hpp"
#include "linalg/eigh/band_tasks.hpp"
#include "plan/layout.hpp"
#include "tests/emulated_gpu/device.hpp"
#include "tests/unit/problems.hpp"
#include "tests/unit/shuffled_executor.hpp"

namespace outcore::test {
namespace {

struct Outcome {
  Dense result;
  Tally tally;
};

/// The GPU's budget is the least that has room for residues, so their panels are replaced all the time.
Outcome run_emulated(Job job, Index tile) {
  job.options["math"] = Math::emulated;
  const auto operation = make_operation(job, {});
  operation->prepare({});
  const Tiling tiling(operation->workload, tile, {.gpus = 1});
  Resources resources{.cpus = 2,
                      .gpus = 1,
                      .gpu_budget = tiling.least_gpu_budget(),
                      .host_budget = tiling.least_host_budget() + MiB,
                      .forces_emulation = true};
  Plan plan;
  for (; !plan.residency.emulation; resources.gpu_budget += 4 * KiB)
    plan = lay_out(operation->workload, resources, tile, HostUse::prefetch, Math::emulated);

  ShuffledExecutor executor(tile, emulated_gpu());
  TieredGraph graph(plan.residency, executor);
  graph.allow_emulation(true);
  const ResultForm& form = operation->results.front();
  Dense result(form.shape.rows, form.shape.cols);
  const Inspect keep{[&result](TileView view) { result.copy_from(view); }};
  std::vector<Outlet> outlets(operation->results.size());
  outlets.front() = {[&](Tile done) { graph.submit(keep, done); }, false};
  operation->submit(graph, outlets);
  graph.wait();
  EXPECT_LE(plan.peak_gpu(executor.tally), resources.gpu_budget);

  if (form.structure == Structure::triangular) result = lower_triangle(result);
  for (Index j = 0; j < result.cols && form.structure == Structure::hermitian; ++j) {
    for (Index i = 0; i < j; ++i) result(i, j) = std::conj(result(j, i));
  }
  return {form.as_adjoint ? apply(Op::adjoint, result) : result, executor.tally};
}

TEST(Emulation, CholeskyAndProductsInEveryType) {
  const Folder folder;
  for (const DType dtype : all_dtypes) {
    for (const Problem& problem : make_problems(folder, dtype, 37, 19, 1)) {
      const auto [result, tally] = run_emulated(problem.job, 18);
      EXPECT_LT(problem.scaled_residual(result), limit) << problem.name;
      EXPECT_GT(tally.emulated_flops, 0.1 * tally.flops) << problem.name;
    }
  }
}

TEST(Emulation, LuQrAndTheSpectralMethods) {
  const Folder folder;
  constexpr Index n = 37;
  for (const DType dtype : {DType::f64, DType::c64}) {
    const Dense a = random_matrix({n, n}, dtype, 1);
    const Dense spd = random_spd(n, dtype, 2);
    const auto result_of = [&](Job job, const Dense& input) {
      job.inputs = {folder.save("a", input, dtype)};
      const auto [result, tally] = run_emulated(job, 18);
      EXPECT_GT(tally.emulated_flops, 0.1 * tally.flops) << job.command;
      return result;
    };
    for (const char* const command : {"inverse", "pinv"}) {
      const Dense x = result_of({.command = command}, a);
      EXPECT_LT(scaled(a * x - identity(n), norm(a) * norm(x), n, dtype), limit) << command;
    }
    const Dense r = result_of({.command = "qr"}, a);
    EXPECT_LT(scaled(apply(Op::adjoint, r) * r - apply(Op::adjoint, a) * a, norm(a) * norm(a), n, dtype),
              limit);
    const Dense root = result_of({.command = "power", .options = {{"exponent", 0.5}}}, spd);
    EXPECT_LT(scaled(root * root - spd, norm(spd), n, dtype), limit);
  }
}

template <class Factors>
void check_update_with_a_large_w(bool takes_terms_apart) {
  constexpr Index n = 16;
  constexpr Index b = 4;
  const Dense v = random_matrix({n, b}, DType::f64, 1);
  const Dense w = 0x1p30 * random_matrix({n, b}, DType::f64, 2);
  Dense thin(n, Factors::parts * b);
  for (Index j = 0; j < thin.cols; ++j) std::copy_n(&(j / b == 1 ? w : v).values[j % b * n], n, &thin(0, j));

  const Workload workload{.shapes = {{n, n}}, .extent = {n, n, n}};
  const Resources resources{
      .gpus = 1, .gpu_budget = 64 * MiB, .host_budget = 64 * MiB, .forces_emulation = true};
  ShuffledExecutor executor(1, emulated_gpu());
  TieredGraph graph(lay_out(workload, resources, n, HostUse::prefetch, Math::emulated).residency, executor);
  graph.allow_emulation(true);
  const TiledMatrix factors =
      graph.create(thin.shape(), DType::f64, erase(Edit{[&](TileView tile) { thin.copy_to(tile); }}));
  const TiledMatrix a = graph.zeros({n, n}, DType::f64);
  Dense found(n, n);
  graph.submit(UpdateTile<Factors>{0, takes_terms_apart}, factors(0, 0), factors(0, 0), a(0, 0));
  graph.submit(Inspect{[&](TileView tile) { found.copy_from(tile); }}, a(0, 0));
  graph.wait();
  const Dense term = v * apply(Op::adjoint, w);
  EXPECT_LT(scaled(found + term + apply(Op::adjoint, term), norm(term), 1, DType::f64), 4);
  EXPECT_TRUE(!takes_terms_apart || executor.tally.emulated_flops == executor.tally.flops);
}

TEST(Emulation, TheBandsUpdateKeepsItsDigitsWhereTheNormOfAIsLarge) {
  for (const bool takes_terms_apart : {false, true}) {
    check_update_with_a_large_w<ThinFactors>(takes_terms_apart);
    check_update_with_a_large_w<LeanFactors>(takes_terms_apart);
  }
}

TEST(Emulation, AnInnerDimensionPastTheRangeOfInt32SumsIsCut) {
  const Folder folder;
  constexpr Index depth = (1 << 17) + 100;
  Dense a(2, depth);
  std::ranges::fill(a.values, 3);
  const Job job{.command = "gemm",
                .inputs = {folder.save("a", a, DType::f32), folder.save("b", a, DType::f32)},
                .options = {{"op_b", Op::transpose}}};
  const auto [result, tally] = run_emulated(job, depth);
  EXPECT_EQ(result.values, std::vector<Scalar>(4, 9 * depth));
  EXPECT_EQ(tally.emulated_flops, 8 * depth);
}

}  // namespace
}  // namespace outcore::test
