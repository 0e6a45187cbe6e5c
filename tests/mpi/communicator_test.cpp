// The C++ library on a caller's communicator. tests/cli/test_ranks.py starts it on four ranks.

#include <gtest/gtest.h>

#include <atomic>
#include <cmath>
#include <outcore/mpi.hpp>

namespace outcore {
namespace {

constexpr Index order = 150;
const Limits small_tiles{.gpus = 0, .tile = 16};

int own_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

/// shift · I plus a matrix of ones. `on_block` sees how many entries each block has.
Matrix shifted_ones(
    double shift, const std::function<void(Index)>& on_block = [](Index /*entries*/) {}) {
  return Matrix::from_callback<double>(
      {.shape = {order, order}, .is_hermitian = true}, [=](const Region<double>& block) {
        on_block(block.rows * block.cols);
        for (Index j = 0; j < block.cols; ++j) {
          for (Index i = 0; i < block.rows; ++i)
            block.data[i + j * block.ld] = block.first_row + i == block.first_col + j ? shift + 1 : 1;
        }
      });
}

void expect_solves(Runtime& runtime, double shift) {
  const std::vector<double> b(order, shift + order);
  CholeskyFactor factor = runtime.cholesky(shifted_ones(shift));
  EXPECT_NEAR(factor.logdet(), (order - 1) * std::log(shift) + std::log(shift + order), 1e-9);
  EXPECT_GT(factor.matrix().report().bytes.sent, 0);
  const std::vector<double> x = runtime.to_vector<double>(factor.solve(View::vector(b.data(), order)));
  ASSERT_EQ(x.size(), order);
  for (const double entry : x) EXPECT_NEAR(entry, 1, 1e-11);
}

TEST(Communicator, TwoHalvesOfTheWorldSolveTheirOwnSystems) {
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, own_rank() % 2, 0, &half);
  Runtime runtime = runtime_on(half, small_tiles);
  MPI_Comm_free(&half);
  expect_solves(runtime, 1 + own_rank() % 2);
}

TEST(Communicator, EachRankReadsOnlyItsOwnTiles) {
  std::atomic<Index> entries = 0;
  runtime_on(MPI_COMM_WORLD, small_tiles).cholesky(shifted_ones(1, [&](Index more) { entries += more; }));
  EXPECT_GT(entries, 0);
  EXPECT_LT(entries, order * order / 4);
}

TEST(Communicator, AFailureOnOneRankIsOneOnAllAndLeavesTheRuntimeUsable) {
  Runtime runtime = runtime_on(MPI_COMM_WORLD, small_tiles);
  for (int culprit = 0; culprit < 4; ++culprit) {
    std::atomic<int> blocks = 0;
    const Matrix a = shifted_ones(1, [&](Index /*entries*/) {
      if (own_rank() == culprit && ++blocks > 5) throw InputError("the sensor is unplugged");
    });
    try {
      runtime.inverse(a, {.assume = Assume::spd});
      ADD_FAILURE() << "no error";
    } catch (const InputError& error) {
      EXPECT_NE(std::string(error.what()).find("unplugged"), std::string::npos);
    }
  }
  std::stop_source stop;
  if (own_rank() == 2) stop.request_stop();
  EXPECT_THROW(runtime.cholesky(shifted_ones(1), {}, {.stop = stop.get_token()}), Cancelled);
  EXPECT_THROW(runtime.cholesky(shifted_ones(1), {.jitter = 1.0 * own_rank()}), UsageError);
  expect_solves(runtime, 3);
}

TEST(Communicator, BadArgumentsAreRefusedOnAllRanks) {
  EXPECT_THROW(runtime_on(MPI_COMM_NULL), UsageError);
  EXPECT_THROW(runtime_on(MPI_COMM_WORLD, {.cpus = own_rank()}), UsageError);
}

}  // namespace
}  // namespace outcore

int main(int argc, char** argv) {
  int threads = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &threads);
  testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();
  MPI_Finalize();
  return status;
}
