// Refinement with factors that are as poor as a test likes.

#include "linalg/refine/refine.hpp"

#include "io/formats.hpp"
#include "linalg/cholesky/solve.hpp"
#include "plan/tiered_graph.hpp"
#include "tests/unit/fixtures.hpp"
#include "tests/unit/shuffled_executor.hpp"

namespace outcore::test {
namespace {

/// The iterations that A X = B takes, with the identity in place of A's factors.
Index iterations_for(const Dense& a, DType dtype) {
  Dense b = random_matrix({a.rows, 3}, dtype, 7);
  for (Index i = 0; i < a.rows; ++i) b(i, 1) = 0;
  ShuffledExecutor executor(1);
  TieredGraph graph({.tile = 16, .host = {.capacity = MiB}}, executor);
  const Folder folder;
  const SourcePtr file = open_source(folder.save("a", a, dtype), {}, {});
  ScaledSystem system(graph, {std::make_shared<const Input>(file, Reading{dtype}), std::make_shared<Scales>(),
                              [](TiledMatrix r) { return r; }});
  Dense x(b.rows, b.cols);
  const Outlet gather{
      [&](Tile tile) { graph.submit(Inspect{[&](TileView view) { x.copy_from(view); }}, tile); }};
  const auto right = erase(Edit{[&](TileView tile) { b.copy_to(tile); }});
  const Index iterations = refine(graph, system, graph.create(b.shape(), dtype, right), gather).iterations;
  graph.wait();
  EXPECT_LT(scaled(a * x - b, norm(a) * norm(x), 1, dtype), limit);
  return iterations;
}

TEST(Refinement, GmresGoesOnWherePlainRefinementDiverges) {
  for (const DType dtype : {DType::f64, DType::c128}) {
    // Plain steps multiply the error by I − A. The Krylov space has four dimensions, less rounding.
    const Dense a = identity(40) + 3.0 * random_matrix({40, 3}, dtype, 1) * random_matrix({3, 40}, dtype, 2);
    const Index iterations = iterations_for(a, dtype);
    EXPECT_GE(iterations, 5);
    EXPECT_LE(iterations, 20);
  }
}

TEST(Refinement, ItGivesUpWhereGmresStalls) {
  EXPECT_THROW(iterations_for(random_matrix({60, 60}, DType::f64, 1), DType::f64), MethodFailed);
}

TEST(Refinement, TheCoresShareAFactorThatDoesNotFitTheGpu) {
  constexpr Index n = 500;
  for (const DType dtype : all_dtypes) {
    Dense l = 30.0 * identity(n) + random_matrix({n, n}, dtype, 1);
    for (Index j = 0; j < n; ++j) std::fill_n(&l(0, j), j, 0);
    const Dense b = random_matrix({n, 3}, dtype, 2);
    ShuffledExecutor executor(1);
    TieredGraph graph({.tile = 16, .gpus = 1, .gpu = {.capacity = 64 * KiB}, .cores = 16, .only_gpu = 0},
                      executor);
    const auto tiles_of = [&](const Dense& a) {
      return graph.create(a.shape(), dtype, erase(Edit{[&a](TileView tile) { a.copy_to(tile); }}));
    };
    Dense x(n, 3);
    graph.for_each_tile(solve_keeping_factor(graph, tiles_of(l), tiles_of(b)), [&](Tile tile) {
      graph.submit(Inspect{[&](TileView view) { x.copy_from(view); }}, tile);
    });
    graph.wait();
    EXPECT_LT(scaled(l * (apply(Op::adjoint, l) * x) - b, norm(l) * norm(l) * norm(x), 1, dtype), limit);
    EXPECT_LT(executor.tally.to_gpu, n * n * size_of(dtype) * 4 / 5) << "the link should carry only a part";
  }
}

}  // namespace
}  // namespace outcore::test
