#include <unistd.h>

#include <atomic>
#include <fstream>
#include <thread>

#include "helpers.hpp"

namespace outcore::test {
namespace {

static_assert(!std::is_copy_constructible_v<Matrix> && std::is_nothrow_move_constructible_v<Matrix>);

TEST(Cpp, AFactorSolvesAgainAndAgain) {
  constexpr Index n = 70;
  Runtime runtime(many_tiles);
  for (const bool upper : {false, true}) {
    CholeskyFactor factor = runtime.cholesky(ones_plus_identity(n), {.upper = upper}, {.verify = true});
    EXPECT_NEAR(factor.logdet(), std::log(n + 1), 1e-12);
    for (const int scale : {1, 3}) {
      const std::vector<int> b(n, scale * (n + 1));
      for (const double x : runtime.to_vector<double>(factor.solve(View::vector(b.data(), n))))
        EXPECT_NEAR(x, scale, 1e-12);
    }
    expect_inverse_of_ones_plus_identity(runtime.to_vector<double>(factor.inverse()), n);
    EXPECT_NEAR(runtime.to_vector<double>(factor.inverse_diagonal()).back(), 70.0 / 71, 1e-12);
  }
}

TEST(Cpp, AStoppedCallContinuesFromItsCheckpoint) {
  constexpr Index n = 120;
  const std::filesystem::path folder = ::testing::TempDir() + "outcore-" + std::to_string(getpid());
  std::stop_source stop;
  const auto stop_once_saved = [&](const Progress& /*progress*/) {
    if (exists(folder / "outcore.checkpoint")) stop.request_stop();
  };
  const Call slowly{
      .progress = stop_once_saved, .stop = stop.get_token(), .checkpoint = folder, .checkpoint_every = 0};
  EXPECT_THROW(Runtime({.tile = 6}).inverse(ones_plus_identity(n), {Assume::spd}, slowly), Cancelled);

  Runtime runtime;
  const Matrix x = runtime.inverse(ones_plus_identity(n), {Assume::spd}, {.checkpoint = folder});
  EXPECT_TRUE(x.report().resumed);
  expect_inverse_of_ones_plus_identity(runtime.to_vector<double>(x), n);
  EXPECT_TRUE(std::filesystem::remove(folder));
}

TEST(Cpp, ADoubtAboutAFileIsInTheReport) {
  const std::string path = ::testing::TempDir() + "outcore-cpp-" + std::to_string(getpid()) + ".csv";
  std::ofstream(path) << "salt,1.5,2\n% fat,3,4\nsugar,5,6\n";
  Runtime runtime;
  const Report report = runtime.convert(path).report();
  ASSERT_EQ(report.warnings.size(), 1);
  EXPECT_CONTAINS(report.warnings.front(), "line 2");
  EXPECT_EQ(report.input_warnings, report.warnings);
  EXPECT_EQ(Matrix::open(path).warnings(), report.warnings);
  const Matrix whole = Matrix::open(path, {.comments = false});
  EXPECT_EQ(whole.shape(), (Shape{3, 2}));
  EXPECT_TRUE(runtime.convert(whole).warnings().empty());
  std::filesystem::remove(path);
}

TEST(Cpp, MixedPrecisionIsByRequest) {
  Runtime runtime;
  const std::vector<double> entries{1 + 0x1p-12};
  const View a = View::by_rows(entries.data(), {1, 1});
  EXPECT_EQ(runtime.to_vector<double>(runtime.gemm(a, a, {.math = Math::bf16})).front(), 1);
  EXPECT_EQ(runtime.to_vector<double>(runtime.gram(a, {.math = Math::tf32})).front(), 1);
  EXPECT_EQ(runtime.solve(a, a, {.math = Math::emulated}).report().emulated, 0);
  EXPECT_THROW(runtime.cholesky(a, {.math = Math::tf32}), UsageError);
  EXPECT_GT(runtime.to_vector<double>(runtime.gram(a)).front(), 1);
  EXPECT_EQ(runtime.solve(a, a, {.refine = true}).report().iterations, 2);
  EXPECT_THROW(runtime.inverse(a, {.refine = true}), UsageError);
  EXPECT_THROW(runtime.gram(a, {}, {.dtype = DType::f16}), UsageError);
}

TEST(Cpp, EachMethodPassesItsOptionsOn) {
  Runtime runtime;
  const std::vector<double> entries{1, 0, 0, 2, 0, 0};  // diag(1, 2) over a row of zeros
  const View x = View::by_rows(entries.data(), {3, 2});
  const Matrix d = runtime.gram(x);
  const auto values = [&](const Matrix& matrix) { return runtime.to_vector<double>(matrix); };
  EXPECT_EQ(values(d), (std::vector<double>{1, 0, 0, 4}));
  EXPECT_EQ(runtime.gram(x, {.rows = true}).shape(), (Shape{3, 3}));
  EXPECT_EQ(values(runtime.gemm(x, x, {.op_a = Op::transpose, .alpha = 3, .add = d, .beta = -1})),
            (std::vector<double>{2, 0, 0, 8}));
  EXPECT_EQ(values(runtime.power(d, 0.5)), (std::vector<double>{1, 0, 0, 2}));
  EXPECT_EQ(values(runtime.eigenvalues(d, {.largest = 1})), std::vector<double>{4});
  EXPECT_EQ(values(runtime.eigenvalues(d, {.metric = d})), (std::vector<double>{1, 1}));
  EXPECT_EQ(std::abs(values(runtime.eigh(d, {.smallest = 1}).vectors).at(0)), 1);
  EXPECT_EQ(runtime.inverse(d, {.assume = Assume::spd, .jitter_relative = 2}).report().jitter, 5);
  EXPECT_EQ(runtime.convert(d, {.dtype = DType::c64}).dtype(), DType::c64);
}

TEST(Cpp, PartsOfASpectrum) {
  Runtime runtime;
  const Matrix a = runtime.convert("gen:ones-plus-identity:40");
  const Matrix top =
      runtime.eigenvalues(a, {.largest = 2, .method = Method::krylov, .certify = true, .descending = true});
  EXPECT_NEAR(runtime.to_vector<double>(top).at(0), 41, 1e-12);
  EXPECT_NEAR(runtime.to_vector<double>(top).at(1), 1, 1e-12);
  EXPECT_EQ(top.report().method, Method::krylov);
  EXPECT_TRUE(top.report().certified);
  EXPECT_EQ(runtime.svd(a, {.largest = 1, .method = Method::krylov, .tolerance = 1e-9}).u.report().passes, 4);
  EXPECT_EQ(runtime.eigh(a, {.interval = Interval{0, 2}}).vectors.shape(), (Shape{40, 39}));
  EXPECT_EQ(runtime.eigenvalues(a, {.metric = a, .rcond = 0.5}).report().rank, 1);
}

TEST(Cpp, GeneralMatrices) {
  Runtime runtime;
  const std::vector<double> entries{0, 2, 4, 0};
  const View a = View::by_rows(entries.data(), {2, 2});
  const auto expect = [&](const Matrix& matrix, const std::vector<double>& expected) {
    const auto found = runtime.to_vector<double>(matrix);
    ASSERT_EQ(found.size(), expected.size());
    for (std::size_t i = 0; i < found.size(); ++i) EXPECT_NEAR(found[i], expected[i], 1e-14);
  };
  const LuResult lu = runtime.lu(a);
  expect(lu.factors, {4, 0, 0, 2});
  expect(lu.permutation, {1, 0});
  EXPECT_EQ(lu.factors.report().sign, -1.0);
  expect(runtime.inverse(a), {0, 0.5, 0.25, 0});
  expect(runtime.qr(a).q, {0, 1, 1, 0});
  expect(runtime.qr_triangle(a), {4, 0, 0, 2});
  expect(runtime.singular_values(a, {.largest = 1}), {4});
  const SvdResult svd = runtime.svd(a);
  expect(runtime.gemm(svd.u, svd.vh), {0, 1, 1, 0});
  expect(runtime.lstsq(a, a), {1, 0, 0, 1});
  const LstsqResult truncated = runtime.least_squares(a, a, {.rcond = 0.6});
  expect(truncated.solution, {1, 0, 0, 0});
  expect(truncated.residuals, {0, 4});
  expect(truncated.singular_values, {4, 2});
  expect(runtime.pinv(a, {.rcond = 0.6}), {0, 0, 0.25, 0});
}

TEST(Cpp, AHermitianCallbackIsAskedForOneTriangle) {
  constexpr Index n = 320;
  std::atomic<Index> entries = 0;
  const Matrix a =
      Matrix::from_callback<float>({.shape = {n, n}, .is_hermitian = true}, [&](const Region<float>& block) {
        entries += block.rows * block.cols;
        block.fill([](Index i, Index j) { return i == j ? 2.0F : 1.0F; });
      });
  Runtime runtime(many_tiles);
  const Matrix x = runtime.inverse(a, {Assume::spd}, {.dtype = DType::f64});
  EXPECT_EQ(entries, n * (n + 32) / 2 + 1);  // The first entry is read once more, for the matrix's scale.
  expect_inverse_of_ones_plus_identity(runtime.to_vector<double>(x), n);
}

TEST(Cpp, HeldResultsKeepToTheBudget) {
  constexpr Index n = 300;
  constexpr Bytes budget = 2 << 20;
  Runtime runtime({.host_memory = budget, .gpus = 0, .cpus = 2});
  std::vector<Matrix> results;
  results.reserve(4);
  for (int i = 0; i < 4; ++i) results.push_back(runtime.inverse(ones_plus_identity(n), {Assume::spd}));
  for (const Matrix& x : results) {
    EXPECT_LE(x.report().peak.host, budget);
    expect_inverse_of_ones_plus_identity(runtime.to_vector<double>(x), n);
  }
  const auto scratch_of = [&](const Matrix& x) {
    return runtime.plan().convert(x, {.out = Output::Discard{}}).report().peak.scratch;
  };
  EXPECT_GT(scratch_of(results.front()), n * n * 4) << "the oldest has gone to scratch";
}

TEST(Cpp, APlanTouchesNoDataAndFeedsFurtherPlans) {
  Runtime runtime({.host_memory = 1 << 30, .gpus = 0});
  const Matrix a =
      Matrix::from_callback<double>({.shape = {30'000, 30'000}}, [](const Region<double>&) { FAIL(); });
  CholeskyFactor factor = runtime.plan().cholesky(a);
  EXPECT_GT(factor.matrix().report().peak.scratch, Bytes{3} << 30);
  EXPECT_LE(factor.solve("gen:random:30000x2").report().peak.host, 1 << 30);
  EXPECT_CONTAINS(
      message_of<UsageError>([&] { runtime.convert(factor.matrix(), {.out = Output::Discard{}}); }),
      "only planned");
}

TEST(Cpp, ErrorsHaveTypesAndLeaveTheRuntimeUsable) {
  Runtime runtime(many_tiles);
  std::vector<double> a{1, 2, 2, 1};
  const View view = View::by_rows(a.data(), {2, 2});
  EXPECT_CONTAINS(message_of<NumericalError>([&] { runtime.cholesky(view, {}, {.out = view}); }),
                  "with jitter or jitter_relative");
  EXPECT_EQ(a, (std::vector<double>{1, 2, 2, 1}));
  EXPECT_CONTAINS(message_of<InputError>([&] { runtime.cholesky("gen:random:99"); }),
                  "with triangle=lower or triangle=upper");
  EXPECT_CONTAINS(message_of<ResourceError>([&] { Runtime({.host_memory = 9}).cholesky(view); }),
                  "at least host_memory=");
  EXPECT_CONTAINS(message_of<UsageError>([&] {
                    runtime.run("eigh", {{view}, {{"largst", "1"}}});
                  }),
                  "Did you mean 'largest'?");
  EXPECT_CONTAINS(message_of<UsageError>([] { Runtime({.cpus = 0}).plan().convert("gen:spd:1"); }),
                  "cpus must be at least 1");
  const Matrix faulty = Matrix::from_callback<double>(
      {.shape = {99, 99}}, [](const Region<double>&) { throw std::range_error("mine"); });
  EXPECT_EQ(message_of<std::range_error>([&] { runtime.gram(faulty); }), "mine");
  const Matrix nested =
      Matrix::from_callback<double>({.shape = {99, 99}}, [&](const Region<double>&) { runtime.gram(view); });
  EXPECT_CONTAINS(message_of<UsageError>([&] { runtime.gram(nested); }), "a callback cannot call Outcore");
  expect_inverse_of_ones_plus_identity(
      runtime.to_vector<double>(runtime.inverse(ones_plus_identity(70), {Assume::spd})), 70);
}

TEST(Cpp, ProgressRisesAndAStopTokenEndsTheRun) {
  const Matrix slow = Matrix::from_callback<double>({.shape = {320, 320}}, [](const Region<double>& block) {
    std::this_thread::sleep_for(std::chrono::milliseconds(4));
    block.fill([](Index, Index) { return 1.0; });
  });
  Runtime runtime(many_tiles);
  std::vector<double> fractions;
  runtime.gram(slow, {},
               {.progress = [&](const Progress& progress) { fractions.push_back(progress.fraction); }});
  EXPECT_GE(fractions.size(), 3);
  EXPECT_TRUE(std::is_sorted(fractions.begin(), fractions.end()));
  EXPECT_EQ(fractions.back(), 1);

  std::stop_source stop;
  EXPECT_THROW(
      runtime.gram(slow, {},
                   {.progress = [&](const Progress&) { stop.request_stop(); }, .stop = stop.get_token()}),
      Cancelled);
}

}  // namespace
}  // namespace outcore::test
