// Every entry of factors and inverses that are known in closed form. On a GPU the orders are those at which
// n² passes 2³¹ and 2³².

#include <mutex>

#include "job/registry.hpp"
#include "kernels/tile/scalar.hpp"
#include "tests/unit/fixtures.hpp"

namespace outcore::test {
namespace {

class ClosedForms : public OnEachDevice {
 protected:
  static std::vector<Index> orders() {
    return on_gpu() ? std::vector<Index>{46'341, 65'537} : std::vector<Index>{701};
  }

  /// Compares the lower triangle, tile by tile as it is finished, with `entry`(row, column).
  template <class Entry>
  void check(const std::string& command, const std::string& kind, Index n, double logdet, Entry entry) {
    const Job job{.command = command,
                  .inputs = {fmt::format("gen:{}:{}", kind, n)},
                  .options = command == "cholesky" ? OptionValues{} : OptionValues{{"assume", Assume::spd}}};
    SCOPED_TRACE(command + " " + job.inputs.front().name);
    std::mutex mutex;
    double worst = 0;
    Index seen = 0;
    const Inspect compare{[&](TileView tile) {
      double error = 0;
      Index count = 0;
      for (Index j = 0; j < tile.cols; ++j) {
        for (Index i = tile.on_diagonal() ? j : 0; i < tile.rows; ++i, ++count) {
          error = max_or_nan(error,
                             std::abs(tile.at<double>(i, j) - entry(tile.first_row + i, tile.first_col + j)));
        }
      }
      const std::lock_guard lock(mutex);
      worst = max_or_nan(worst, error);
      seen += count;
    }};

    const auto operation = make_operation(job, {});
    double found_logdet = 0;
    const SubmitTasks program = [&](Graph& graph) {
      Submission submitted = operation->submit(
          graph, {{.on_final = [&](Tile tile) { graph.submit(compare, tile); }, .keep = false}});
      found_logdet = graph.await_scalar(std::move(submitted.figures.logdet.value()));
    };
    const Limits limits{.gpu_memory = 4 * GiB, .gpus = on_gpu() ? 1 : 0};
    const Plan plan =
        make_plan(operation->workload,
                  choose_resources(limits, operation->workload, false, {}, Hooks{}.notify), program);
    WarmStart gpus;
    const auto executor = start_executor(plan, {folder.path(), [](const Completion& /*done*/) {}, {}, &gpus});
    TieredGraph graph(plan.residency, *executor);
    program(graph);

    const double tolerance = limit * static_cast<double>(n) * epsilon_of(DType::f64);
    EXPECT_EQ(plan.tally.gpu_tasks > 0, on_gpu());
    EXPECT_EQ(seen, n * (n + 1) / 2);
    EXPECT_LT(worst, tolerance);
    EXPECT_NEAR(found_logdet, logdet, tolerance);
  }
};

OUTCORE_TEST_ON_EACH_DEVICE(ClosedForms);

TEST_P(ClosedForms, MinIJ) {
  for (const Index n : orders()) {
    check("cholesky", "minij", n, 0, [](Index /*i*/, Index /*j*/) { return 1.0; });
    check("inverse", "minij", n, 0, [n](Index i, Index j) {
      if (i == j) return i == n - 1 ? 1.0 : 2.0;
      return i == j + 1 ? -1.0 : 0.0;
    });
  }
}

TEST_P(ClosedForms, OnesPlusIdentity) {
  for (const Index n : orders()) {
    const double logdet = std::log(static_cast<double>(n + 1));
    check("cholesky", "ones-plus-identity", n, logdet, [](Index i, Index j) {
      const auto k = static_cast<double>(j + 1);
      return i == j ? std::sqrt((k + 1) / k) : 1 / std::sqrt(k * (k + 1));
    });
    const double off_diagonal = -1 / static_cast<double>(n + 1);
    check("inverse", "ones-plus-identity", n, logdet,
          [=](Index i, Index j) { return (i == j ? 1 : 0) + off_diagonal; });
  }
}

}  // namespace
}  // namespace outcore::test
