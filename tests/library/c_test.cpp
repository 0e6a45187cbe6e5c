#include <outcore/outcore.h>
#include <unistd.h>

#include <array>
#include <fstream>

#include "helpers.hpp"

namespace {

class C : public ::testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(outcore_runtime_create(nullptr, &runtime), OUTCORE_OK);
    ASSERT_EQ(outcore_options_create(&options), OUTCORE_OK);
    ASSERT_EQ(outcore_matrix_from_callback(fill, &status_of_fill, OUTCORE_F64, 5, 5, 0, &a), OUTCORE_OK);
  }

  void TearDown() override {
    for (outcore_matrix* result : results) outcore_matrix_destroy(result);
    outcore_matrix_destroy(a);
    outcore_options_destroy(options);
    outcore_runtime_destroy(runtime);
  }

  /// diag(1, 2, …)
  static int fill(void* user, void* data, int64_t row, int64_t col, int64_t rows, int64_t cols, int64_t ld) {
    outcore::Region<double>{static_cast<double*>(data), row, col, rows, cols, ld}.fill(
        [](int64_t i, int64_t j) { return i == j ? static_cast<double>(i + 1) : 0; });
    return *static_cast<int*>(user);
  }

  int run(const char* command) { return outcore_run(runtime, command, &a, 1, options, results.data(), 3); }

  int status_of_fill = 0;
  outcore_runtime* runtime = nullptr;
  outcore_options* options = nullptr;
  outcore_matrix* a = nullptr;
  std::array<outcore_matrix*, 3> results{};
};

TEST_F(C, ResultsGoToBuffersOrStayHeld) {
  std::array<double, 4> values{};
  outcore_matrix* buffer = nullptr;
  ASSERT_EQ(
      outcore_matrix_from_buffer(&values[2], OUTCORE_F64, 2, OUTCORE_VECTOR, -2, 0, OUTCORE_HOST, &buffer),
      OUTCORE_OK);
  outcore_options_set(options, "largest", "2");
  outcore_options_set(options, "verify", "true");
  outcore_options_set_output(options, "output", buffer);
  outcore_options_set_output(options, "vectors", nullptr);
  ASSERT_EQ(run("eigh"), OUTCORE_OK) << outcore_last_error();
  outcore_matrix_destroy(buffer);

  EXPECT_EQ(values, (std::array<double, 4>{5, 0, 4, 0}));
  int64_t rows = 0;
  int64_t cols = 0;
  EXPECT_EQ(outcore_matrix_describe(results[1], &rows, &cols, nullptr), OUTCORE_OK);
  EXPECT_EQ(std::pair(rows, cols), std::pair(int64_t{5}, int64_t{2}));
  EXPECT_EQ(results[2], nullptr);
  double residual = 99;
  EXPECT_EQ(outcore_matrix_figure(results[0], "verify/residual", &residual), OUTCORE_OK);
  EXPECT_LT(residual, 30);
  EXPECT_EQ(outcore_matrix_figure(results[0], "result/logdet", &residual), OUTCORE_USAGE_ERROR);
  EXPECT_CONTAINS(outcore_matrix_report(results[0]), R"("command": "eigh")");
  EXPECT_EQ(outcore_matrix_report(a), nullptr);
}

TEST_F(C, ADoubtAboutAFileReachesTheMatrixAndItsResults) {
  const std::string path = ::testing::TempDir() + "outcore-c-" + std::to_string(getpid()) + ".csv";
  std::ofstream(path) << "1990,1991\n0.25,0.5\n0.75,1.5\n";
  outcore_matrix_destroy(a);
  ASSERT_EQ(outcore_matrix_open(path.c_str(), nullptr, &a), OUTCORE_OK);
  ASSERT_EQ(run("gram"), OUTCORE_OK) << outcore_last_error();
  for (const outcore_matrix* matrix : {a, results[0]}) {
    EXPECT_CONTAINS(outcore_matrix_warning(matrix, 0), "header=yes");
    EXPECT_EQ(outcore_matrix_warning(matrix, 1), nullptr);
  }
  outcore_options_set(options, "header", "yes");
  outcore_matrix_destroy(a);
  ASSERT_EQ(outcore_matrix_open(path.c_str(), options, &a), OUTCORE_OK);
  EXPECT_EQ(outcore_matrix_warning(a, 0), nullptr);
  std::filesystem::remove(path);
}

TEST_F(C, AJitterMayBeAVector) {
  std::array<double, 5> jitter{4, 3, 2, 1, 0};
  outcore_matrix* vector = nullptr;
  ASSERT_EQ(
      outcore_matrix_from_buffer(jitter.data(), OUTCORE_F64, 5, OUTCORE_VECTOR, 1, 0, OUTCORE_HOST, &vector),
      OUTCORE_OK);
  EXPECT_EQ(outcore_matrix_set_stream(a, nullptr), OUTCORE_USAGE_ERROR);
  outcore_options_set_input(options, "jitter", vector);
  ASSERT_EQ(run("cholesky"), OUTCORE_OK) << outcore_last_error();
  outcore_matrix_destroy(vector);
  double logdet = 0;
  EXPECT_EQ(outcore_matrix_figure(results[0], "result/logdet", &logdet), OUTCORE_OK);
  EXPECT_NEAR(logdet, 5 * std::log(5), 1e-13);
}

TEST_F(C, ChunksAreAskedForOnce) {
  const outcore_fill count = [](void* user, void* data, int64_t row, int64_t col, int64_t rows, int64_t cols,
                                int64_t ld) {
    *static_cast<int64_t*>(user) += rows * cols;
    int status = 0;
    return fill(&status, data, row, col, rows, cols, ld);
  };
  int64_t asked = 0;
  outcore_matrix_destroy(a);
  ASSERT_EQ(outcore_matrix_from_chunks(count, &asked, OUTCORE_F64, 40, 40, 3, 17, &a), OUTCORE_OK);
  outcore_options_set(options, "tile", "8");
  outcore_options_set(options, "verify", "true");
  ASSERT_EQ(run("cholesky"), OUTCORE_OK) << outcore_last_error();
  double logdet = 0;
  EXPECT_EQ(outcore_matrix_figure(results[0], "result/logdet", &logdet), OUTCORE_OK);
  EXPECT_NEAR(logdet, std::log(std::tgamma(41)), 1e-10);
  EXPECT_EQ(asked, 40 * 40);
}

TEST_F(C, FailuresAreStatuses) {
  EXPECT_EQ(run("choleski"), OUTCORE_USAGE_ERROR);
  EXPECT_CONTAINS(outcore_last_error(), "Did you mean 'cholesky'?");
  EXPECT_EQ(run(nullptr), OUTCORE_USAGE_ERROR);
  EXPECT_EQ(outcore_matrix_open("absent.npy", nullptr, results.data()), OUTCORE_INPUT_ERROR);
  EXPECT_EQ(outcore_matrix_from_buffer(nullptr, OUTCORE_F64, 2, 2, 1, 2, OUTCORE_HOST, results.data()),
            OUTCORE_USAGE_ERROR);
  double entry = 1;
  EXPECT_EQ(outcore_matrix_from_buffer(&entry, 99, 1, 1, 1, 1, OUTCORE_HOST, results.data()),
            OUTCORE_USAGE_ERROR);
  status_of_fill = 7;
  EXPECT_EQ(run("cholesky"), OUTCORE_INPUT_ERROR);
  EXPECT_CONTAINS(outcore_last_error(), "the callback returned 7");
  status_of_fill = 0;
  outcore_options_set_progress(
      options, [](void*, double, const char*) { return 1; }, nullptr);
  EXPECT_EQ(run("cholesky"), OUTCORE_CANCELLED);
  outcore_options_set_progress(options, nullptr, nullptr);
  outcore_options_set(options, "host_memory", "9");
  EXPECT_EQ(run("cholesky"), OUTCORE_RESOURCE_ERROR);
  outcore_options_cancel(options);
  outcore_options_set(options, "host_memory", "1GiB");
  EXPECT_EQ(run("cholesky"), OUTCORE_CANCELLED);
  EXPECT_EQ(results[0], nullptr);
}

}  // namespace
