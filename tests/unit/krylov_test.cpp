// The Krylov method's certificate, budgets and checkpoints. tests/python/test_krylov.py has the hard spectra.

#include "io/formats.hpp"
#include "job/registry.hpp"
#include "linalg/common/check_tasks.hpp"
#include "linalg/krylov/certificate.hpp"
#include "plan/tiered_graph.hpp"
#include "tests/unit/fixtures.hpp"
#include "tests/unit/shuffled_executor.hpp"

namespace outcore::test {
namespace {

/// Tells whether the claim is proved for diag(0, 1, …, 39), with the unit vectors of these places as V.
bool proves(const std::vector<Index>& places, const Claim& claim, DType dtype) {
  constexpr Index n = 40;
  Dense a(n, n);
  Dense v(n, std::ssize(places));
  for (Index i = 0; i < n; ++i) a(i, i) = static_cast<double>(i);
  for (Index j = 0; j < v.cols; ++j) v(places[j], j) = 1;

  const Folder folder;
  ShuffledExecutor executor(1);
  TieredGraph graph({.tile = 16}, executor);
  const auto tiles = [&](const std::string& name, const Dense& matrix, Structure structure) {
    return tiles_of(graph, std::make_shared<Input>(open_source(folder.save(name, matrix, dtype)),
                                                   Reading{dtype, structure}));
  };
  try {
    certify(graph, tiles("a", a, Structure::hermitian), tiles("v", v, Structure::general), claim);
    graph.wait();
    return true;
  } catch (const NotPositiveDefinite& error) {
    EXPECT_TRUE(contains(error.what(), "missed an eigenvalue"));
    return false;
  }
}

TEST(Certificate, CatchesAPlantedMiss) {
  for (const DType dtype : all_dtypes) {
    EXPECT_TRUE(proves({39, 38, 37}, {true, 37.001, 39}, dtype));
    EXPECT_FALSE(proves({39, 37, 36}, {true, 36.001, 39}, dtype));
    EXPECT_FALSE(proves({38}, {true, 38.001, 39}, dtype));
    EXPECT_TRUE(proves({0, 1}, {false, 0.999, 39}, dtype));
    EXPECT_FALSE(proves({0, 2}, {false, 1.999, 39}, dtype));
  }
}

class FewPasses : public OnEachDevice {
 protected:
  static Job job_of(const std::string& command, const std::string& input, Method method = Method::krylov) {
    return {.command = command, .inputs = {input}, .options = {{"largest", Index{3}}, {"method", method}}};
  }
};

OUTCORE_TEST_ON_EACH_DEVICE(FewPasses);

TEST_P(FewPasses, TheLeastBudgetsSuffice) {
  for (const auto& [command, input] : {std::pair{"eigh", "gen:kernel:65"}, {"svd", "gen:minij:63"}}) {
    const Dense expected = result_of(job_of(command, input, Method::direct), roomy({}));
    const Job job = job_of(command, input);
    const Dense found = result_of(job, least(job, 32));
    EXPECT_EQ(report.method, Method::krylov);
    EXPECT_LT(scaled(found - expected, norm(expected), 64, DType::f64), 1);
    EXPECT_TRUE(on_gpu() || report.tally.disk_written > 0);
  }
}

// The Krylov method would need several blocks of the matrix's full height.
TEST(AutomaticMethod, IsDirectWhereOnlyThatFits) {
  Job job{
      .command = "eigh", .inputs = {"gen:spd:20000"}, .options = {{"largest", Index{600}}}, .dry_run = true};
  job.limits.gpus = 0;
  job.limits.host_memory = 40 * MiB;
  job.limits.tile = 512;
  EXPECT_EQ(run(job).method, Method::direct);
  job.options["method"] = Method::krylov;
  EXPECT_TRUE(contains(message_of(ErrorKind::resources, [&] { run(job); }), "too little memory"));
}

}  // namespace
}  // namespace outcore::test
