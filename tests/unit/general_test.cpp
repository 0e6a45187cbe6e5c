// The kernels of LU on each device, and that the checks of the general operations can fail.

#include "io/formats.hpp"
#include "job/registry.hpp"
#include "linalg/lu/tasks.hpp"
#include "tests/unit/shuffled_executor.hpp"
#include "tests/unit/with_device.hpp"

namespace outcore::test {
namespace {

using Pivoting = WithDevice;

INSTANTIATE_TEST_SUITE_P(On, Pivoting,
                         ::testing::Values(Hardware::cpu, Hardware::gpu, Hardware::emulated_gpu),
                         hardware_name);

TEST_P(Pivoting, BatchesOfMovesAreTheSwapsAndUndoThem) {
  constexpr Index first = 5;
  constexpr Index count = 300;
  for (const DType dtype : {DType::f32, DType::c128}) {
    const Dense a = random_matrix({400, 6}, dtype, 1);
    Dense swapped = a;
    std::vector<std::int64_t> pivots(count);
    for (Index j = 0; j < count; ++j) {
      pivots[j] = j + 1 + j * j % 7 * 13;
      for (Index col = 0; col < a.cols; ++col)
        std::swap(swapped(first + j, col), swapped(first + pivots[j] - 1, col));
    }
    std::vector<RowMove> list(2 * count);
    TileView moves = TileView::packed(list.data(), DType::f64, {2 * count, 1});
    ListMoves{first}(host::device(), TileView::packed(pivots.data(), DType::f64, {count, 1}), moves);
    if (on_gpu()) {
      const std::byte* const listed = std::exchange(moves.data, put(Dense(2 * count, 1), DType::f64).data);
      cuda::upload(nullptr, moves.data, listed, moves.bytes());
    }

    const TileView tile = put(a, dtype);
    MoveRows{}(device(), moves, tile);
    EXPECT_EQ(norm(get(tile) - swapped), 0);
    MoveRows{true}(device(), moves, tile);
    EXPECT_EQ(norm(get(tile) - a), 0);
  }
}

TEST(VerifyGeneral, OneWrongEntryInAnyResultFails) {
  const Folder folder;
  const std::array<std::pair<Job, std::vector<std::string>>, 6> cases{{
      {{.command = "lu", .inputs = {"gen:random:40"}}, {"output", "permutation"}},
      {{.command = "inverse", .inputs = {"gen:random:40"}}, {"output"}},
      {{.command = "qr", .inputs = {"gen:random:50x20"}}, {"output", "q"}},
      {{.command = "svd", .inputs = {"gen:random:20x50"}}, {"output", "u", "vh"}},
      {{.command = "lstsq", .inputs = {"gen:random:50x20", "gen:random:50x2:1"}}, {"output"}},
      {{.command = "pinv", .inputs = {"gen:random:50x20"}}, {"output"}},
  }};
  for (auto [job, keys] : cases) {
    for (std::size_t i = 0; i < keys.size(); ++i)
      job.outputs[keys[i]] = folder.path() / fmt::format("{}{}.npy", job.command, i);
    run(job);
    for (std::size_t wrong = 0; wrong <= keys.size(); ++wrong) {
      const auto operation = make_operation(job, {});
      operation->prepare({});
      ShuffledExecutor executor(1);
      TieredGraph graph({.tile = 16}, executor);
      std::deque<TiledMatrix> matrices;
      std::vector<ProductFactor> found;
      for (std::size_t i = 0; i < keys.size(); ++i) {
        const ResultForm& form = operation->results[i];
        Dense result = load(job.outputs[keys[i]].file.value());
        if (i == wrong) result(3, 0) += form.is_index ? 1 : 1e-7;
        const auto source = open_source(folder.save(fmt::format("judged{}", i), result, DType::f64));
        found.push_back({&matrices.emplace_back(
            tiles_of(graph, std::make_shared<Input>(source, Reading{.as_adjoint = form.as_adjoint})))});
      }
      EXPECT_EQ(operation->verify(graph, found).residual < limit, wrong == keys.size())
          << job.command << " " << wrong;
    }
  }
}

}  // namespace
}  // namespace outcore::test
