// The C and C++ libraries on a caller's communicator. tests/cli/test_ranks.py starts it on four ranks.

#include <gtest/gtest.h>
#include <outcore/outcore_mpi.h>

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

void expect_refusal(const std::string& words, const std::function<void()>& call) {
  try {
    call();
    ADD_FAILURE() << "no error for " << words;
  } catch (const UsageError& error) {
    EXPECT_NE(std::string(error.what()).find(words), std::string::npos) << error.what();
  }
}

TEST(Communicator, AnArgumentThatIsWrongOnOneRankFailsTheCallOnAll) {
  Runtime runtime = runtime_on(MPI_COMM_WORLD, small_tiles);
  const Matrix a = shifted_ones(1);
  std::vector<double> entries(order, 1);
  for (int culprit = 0; culprit < 4; ++culprit) {
    const bool is_wrong = own_rank() == culprit;
    const View b = View::vector(is_wrong ? nullptr : entries.data(), order);
    expect_refusal("null", [&] { runtime.solve(a, b); });
    expect_refusal("null", [&] { runtime.plan().gemm(a, b); });
    expect_refusal("null", [&] { runtime.run("lstsq", {.inputs = {a, b}}); });
    expect_refusal("null", [&] { runtime.convert(View::vector(entries.data(), order), {.out = b}); });
    expect_refusal("colesky", [&] { runtime.run(is_wrong ? "colesky" : "cholesky", {.inputs = {a}}); });
    expect_refusal("jitter", [&] {
      runtime.run("cholesky", {.inputs = {a}, .settings = {{"jitter", is_wrong ? "some" : "1"}}});
    });
  }
  expect_solves(runtime, 2);
}

TEST(Communicator, SoItDoesInC) {
  const bool is_wrong = own_rank() == 2;
  const auto expect_usage_error = [](int status, const std::string& words) {
    const std::string message = outcore_last_error();
    EXPECT_EQ(status, OUTCORE_USAGE_ERROR);
    EXPECT_TRUE(message.starts_with("rank 2: ") && message.find(words) != std::string::npos) << message;
  };
  outcore_options* limits = nullptr;
  outcore_options_create(&limits);
  outcore_options_set(limits, "gpus", is_wrong ? "many" : "0");
  outcore_runtime* runtime = nullptr;
  expect_usage_error(outcore_runtime_create_mpi(MPI_COMM_WORLD, limits, &runtime), "many");
  outcore_options_set(limits, "gpus", "0");
  expect_usage_error(outcore_runtime_create_mpi(MPI_COMM_WORLD, limits, is_wrong ? nullptr : &runtime),
                     "address");
  ASSERT_EQ(outcore_runtime_create_mpi(MPI_COMM_WORLD, limits, &runtime), OUTCORE_OK);

  outcore_matrix* a = nullptr;
  outcore_matrix_open("gen:spd:40", nullptr, &a);
  outcore_matrix* const input = is_wrong ? nullptr : a;
  outcore_matrix* factor = nullptr;
  expect_usage_error(outcore_run(runtime, "cholesky", &input, 1, nullptr, &factor, 1), "an input");
  expect_usage_error(outcore_run(runtime, is_wrong ? nullptr : "cholesky", &a, 1, nullptr, &factor, 1),
                     "command");
  expect_usage_error(outcore_run(runtime, "cholesky", &a, 1, nullptr, is_wrong ? nullptr : &factor, 1),
                     "results");
  EXPECT_EQ(outcore_run(runtime, "cholesky", &a, 1, nullptr, &factor, 1), OUTCORE_OK);
  outcore_matrix_destroy(factor);
  outcore_matrix_destroy(a);
  outcore_runtime_destroy(runtime);
  outcore_options_destroy(limits);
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
