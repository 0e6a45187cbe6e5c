// The caches, on emulated GPUs: what they do with several of them is testable on any machine.

#include <numeric>

#include "io/formats.hpp"
#include "io/store.hpp"
#include "job/registry.hpp"
#include "plan/layout.hpp"
#include "tests/unit/dice.hpp"
#include "tests/unit/problems.hpp"
#include "tests/unit/shuffled_executor.hpp"

namespace outcore::test {
namespace {

/// Stamps all of c with a value that depends on its operands, each of which must bear one stamp throughout.
template <Placement where>
struct Mix {
  Access target = Access::update;
  double salt = 0;

  static constexpr KernelTraits traits{.name = "mix", .placement = where};
  [[nodiscard]] auto access() const { return std::array{Access::read, Access::read, target}; }
  [[nodiscard]] double of(double a, double b, double c) const {
    return std::fmod(3 * a + 5 * b + 7 * c + salt, 1000003);
  }
  void operator()(Device& /*device*/, TileView a, TileView b, TileView c) const {
    std::fill_n(c.as<double>(), c.rows * c.cols, of(stamp(a), stamp(b), reads(target) ? stamp(c) : 0));
  }

  static double stamp(TileView tile) {
    const double* const first = tile.as<double>();
    return std::count(first, first + tile.rows * tile.cols, *first) == tile.rows * tile.cols ? *first
                                                                                             : std::nan("");
  }
};

void check_random_program(std::uint64_t seed) {
  Dice pick(seed);
  constexpr Bytes slot = Bytes{16} * 16 * 8;
  const auto limits = [&] {
    return CacheLimits{3 * slot + pick(0, 1) * pick(0, 8 * slot), pick(0, 3 * slot), 8};
  };
  Residency residency{16, {}, static_cast<int>(pick(0, 3)), limits(), limits(), pick(0, 50)};
  for (int gpu = 0; gpu < residency.gpus; ++gpu) residency.team.peers.push_back(pick(0, 7));
  ShuffledExecutor executor(seed);
  TieredGraph graph(residency, executor);

  std::vector<Tile> tiles;  // of many sizes, to fragment the memories
  for (const Shape shape : std::initializer_list<Shape>{{50, 40}, {40, 11}, {1, 1}, {70, 1}, {5, 60}}) {
    graph.for_each_tile(graph.zeros(shape, DType::f64), [&](Tile tile) { tiles.push_back(tile); });
  }
  std::vector<double> expected(tiles.size());
  for (int step = 0; step < 400; ++step) {
    const std::array at{pick.engine() % tiles.size(), pick.engine() % tiles.size(),
                        pick.engine() % tiles.size()};
    const auto mix = [&](auto kernel) {
      kernel.target = pick(0, 3) == 0 ? Access::write : Access::update;
      kernel.salt = step;
      expected[at[2]] =
          kernel.of(expected[at[0]], expected[at[1]], reads(kernel.target) ? expected[at[2]] : 0);
      graph.submit(kernel, tiles[at[0]], tiles[at[1]], tiles[at[2]]);
    };
    if (const Index choice = pick(0, 19); choice == 0) {
      graph.discard(tiles[at[0]]);
      expected[at[0]] = 0;
    } else if (choice < 6) {
      mix(Mix<Placement::host>{});
    } else {
      mix(Mix<Placement::arithmetic>{});
    }
  }
  std::vector<double> found(tiles.size(), -1);
  for (std::size_t i = 0; i < tiles.size(); ++i) {
    graph.submit(Inspect{[&found, i](TileView tile) { found[i] = Mix<Placement::host>::stamp(tile); }},
                 tiles[i]);
  }
  graph.wait();

  EXPECT_EQ(found, expected);
  EXPECT_GT(executor.tally.disk_read, 0);
  EXPECT_LE(executor.tally.host_extent, residency.host.capacity);
  EXPECT_LE(executor.tally.gpu_extent, residency.gpu.capacity);
}

TEST(Residency, RandomProgramsKeepTheirSequentialMeaning) {
  for (std::uint64_t seed = 0; seed < 400 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    check_random_program(seed);
  }
}

Dense run_emulated(const Folder& folder, const Job& job, int gpus, HostUse host_use,
                   ShuffledExecutor& executor) {
  constexpr Index tile = 8;
  const auto operation = make_operation(job, {});
  const ResultForm& form = operation->results.front();
  const Tiling tiling(operation->workload, tile, {.gpus = gpus});
  Resources resources{2, gpus, tiling.least_gpu_budget() + 6 * tiling.slot(),
                      tiling.least_host_budget() + 40 * tiling.slot()};
  if (gpus == 3) resources.team = {.weights = {3, 2, 1}, .peers = {0b110, 0b001, 0}};
  if (gpus == 8) resources.team.peers.assign(gpus, ~0U);
  const Plan plan = lay_out(operation->workload, resources, tile, host_use);

  const std::filesystem::path output = folder.path() / "result.npy";
  std::filesystem::remove(output);
  const auto sink = prepare_sink(output, {form.shape, form.is_vector, operation->workload.dtype});
  sink->open({});
  TieredGraph graph(plan.residency, executor);
  const auto store = [&](Tile done) { graph.submit(Store{sink, form.structure, form.as_adjoint}, done); };
  operation->submit(graph, {{.on_final = store, .keep = false}});
  graph.wait();
  PendingFile::publish({sink->finished_file()});
  EXPECT_LE(plan.peak_gpu(executor.tally), resources.gpu_budget);
  EXPECT_LE(plan.peak_host(executor.tally), resources.host_budget);
  return load(output);
}

TEST(Residency, EveryOperationOnSeveralGpus) {
  const Folder folder;
  for (const int gpus : {1, 2, 3, 8}) {
    for (const Problem& problem : make_problems(folder, all_dtypes.at(gpus % 4), 101, 75, gpus)) {
      for (const HostUse host_use : {HostUse::prefetch, HostUse::own_blocks}) {
        ShuffledExecutor executor(gpus);
        EXPECT_LT(problem.scaled_residual(run_emulated(folder, problem.job, gpus, host_use, executor)), limit)
            << problem.name;
        EXPECT_GE(std::ssize(executor.flops_by_gpu), std::min(gpus, 4)) << problem.name;
      }
    }
  }
}

TEST(Residency, GpusShareTheWorkEvenly) {
  const Folder folder;
  ShuffledExecutor executor(1);
  run_emulated(folder, {.command = "cholesky", .inputs = {"gen:spd:384"}}, 4, HostUse::prefetch, executor);
  double total = 0;
  for (const auto& [gpu, flops] : executor.flops_by_gpu) total += flops;
  for (const auto& [gpu, flops] : executor.flops_by_gpu) EXPECT_NEAR(flops / total, 0.25, 0.03);
  EXPECT_EQ(executor.flops_by_gpu.size(), 4U);
}

TEST(Residency, ReadingATileWithoutAValueIsAFault) {
  ShuffledExecutor executor(1);
  TieredGraph graph({.tile = 4}, executor);
  const auto read_it = [&] { graph.await_scalar(graph.create({1, 1}, DType::f64)); };
  EXPECT_TRUE(contains(message_of(ErrorKind::internal, read_it), "before it has a value"));
}

}  // namespace
}  // namespace outcore::test
