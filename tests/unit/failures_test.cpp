// Bad matrices get the same error whatever the device and the tile size.

#include <limits>

#include "tests/unit/fixtures.hpp"

namespace outcore::test {
namespace {

constexpr double nan = std::numeric_limits<double>::quiet_NaN();
constexpr double inf = std::numeric_limits<double>::infinity();

class Failures : public OnEachDevice {
 protected:
  /// Runs the job on `a` under several plans, none of which may leave a file.
  void expect_error(Job job, const Dense& a, DType dtype, ErrorKind kind, const std::string& part) {
    job.inputs = {folder.save("a", a, dtype)};
    job.outputs["output"] = folder.path() / "out.npy";
    for (const Index tile : {7, 16, 1000}) {
      job.limits = roomy(tile);
      if (tile == 7) job.limits.host_memory = 200 * KiB;
      EXPECT_TRUE(contains(message_of(kind, [&] { run(job); }), part)) << name_of(dtype) << ", tile " << tile;
      EXPECT_EQ(folder.file_count(), 1);
    }
  }

  const Job cholesky{.command = "cholesky"};
};

OUTCORE_TEST_ON_EACH_DEVICE(Failures);

TEST_P(Failures, NotPositiveDefiniteNamesTheGlobalMinor) {
  for (const DType dtype : all_dtypes) {
    for (const Index at : {0, 16, 41, 59}) {
      Dense a = random_spd(60, dtype, 1);
      a(at, at) = a(59, 59) = -1;
      expect_error(cholesky, a, dtype, ErrorKind::numerical,
                   fmt::format("leading minor of order {} ", at + 1));
    }
  }
  expect_error(cholesky, Dense(20, 20), DType::f32, ErrorKind::numerical,
               "--jitter-relative, or compute with --dtype f64");
}

TEST_P(Failures, OverflowInsideTheFactorizationIsNoSuccess) {
  Dense a = identity(40);
  a(3, 3) = 1e-38;
  a(30, 3) = a(3, 30) = 1e38;
  expect_error(cholesky, a, DType::f32, ErrorKind::numerical, "not positive definite");
}

TEST_P(Failures, TheFirstNonFiniteEntryIsNamed) {
  for (const DType dtype : all_dtypes) {
    Dense a = random_spd(60, dtype, 1);
    a(55, 2) = nan;
    a(40, 33) = -inf;
    expect_error(cholesky, a, dtype, ErrorKind::input, "Inf at row 40, column 33");
    a(5, 35) = nan;
    expect_error(cholesky, a, dtype, ErrorKind::input, "NaN at row 5, column 35");
    expect_error({.command = "gram"}, a, dtype, ErrorKind::input, "NaN at row 5, column 35");
  }
}

TEST_P(Failures, AnInvalidEntryOutranksAnEarlyNegativePivot) {
  Dense a = random_spd(60, DType::f64, 1);
  a(0, 0) = -1;
  a(59, 58) += 1;
  expect_error(cholesky, a, DType::f64, ErrorKind::input, "not symmetric (Hermitian): row 59, column 58 is");
}

TEST_P(Failures, ComplexSymmetricIsNotHermitian) {
  Dense a = identity(40);
  a(35, 35) = {1, 0.5};
  expect_error(cholesky, a, DType::c128, ErrorKind::input, "diagonal entry at row 35, column 35 is 1+0.5j");
  a(20, 3) = a(3, 20) = {0, 0.25};
  expect_error(cholesky, a, DType::c64, ErrorKind::input,
               "row 20, column 3 is 0+0.25j, but row 3, column 20 is 0+0.25j");
}

TEST_P(Failures, TrianglesMayDifferByRounding) {
  Dense a = 100.0 * identity(40);
  a(30, 2) = 1e-14;  // what is left of terms near 100 that cancelled
  a(2, 30) = -1e-14;
  const Dense l = result_of({.command = "cholesky", .inputs = {folder.save("a", a, DType::f64)}}, roomy(16));
  EXPECT_NEAR(l(30, 2).real(), 1e-15, 1e-29);
}

TEST_P(Failures, ATrustedTriangleHidesTheOther) {
  const Dense a = random_spd(40, DType::c128, 1);
  const Dense expected = factor_of(a);
  for (const Triangle triangle : {Triangle::lower, Triangle::upper}) {
    Dense half = a;
    for (Index j = 0; j < 40; ++j) {
      for (Index i = 0; i < j; ++i) (triangle == Triangle::lower ? half(i, j) : half(j, i)) = nan;
    }
    const Job job{.command = "cholesky",
                  .inputs = {folder.save("a", half, DType::c128)},
                  .options = {{"triangle", triangle}}};
    EXPECT_LT(scaled(result_of(job, roomy(16)) - expected, norm(expected), 40, DType::c128), limit);
  }
}

TEST_P(Failures, AFactorMustBeLowerAndRegular) {
  const Job job{.command = "inverse", .options = {{"assume", Assume::cholesky}}};
  Dense l = factor_of(random_spd(40, DType::f64, 1));
  expect_error(job, apply(Op::adjoint, l), DType::f64, ErrorKind::input,
               "above the diagonal, at row 0, column 1");
  l(33, 33) = 0;
  expect_error(job, l, DType::f64, ErrorKind::numerical, "zero at row 33, column 33");
}

TEST_P(Failures, OverflowIsNamed) {
  Dense a = identity(40);
  a(21, 21) = 1e30;
  expect_error({.command = "gram"}, a, DType::f32, ErrorKind::numerical,
               "overflows f32 at row 21, column 21");
  a(21, 21) = 1e300;
  for (const char* command : {"cholesky", "convert"}) {
    expect_error({.command = command, .dtype = DType::f32}, a, DType::f64, ErrorKind::input,
                 "1e+300 at row 21, column 21, which overflows f32");
  }
}

TEST_P(Failures, CancellingEndsTheRunAndTheNextOneWorks) {
  const Job job{.command = "cholesky",
                .inputs = {"gen:minij:600"},
                .outputs = {{"output", folder.path() / "out.npy"}},
                .limits = roomy(16)};
  std::atomic<bool> cancel = false;
  Hooks hooks{.cancellation = {&cancel}};
  hooks.on_completion = [&](const Completion& /*done*/, double /*fraction*/) { cancel = true; };
  message_of(ErrorKind::cancelled, [&] { run(job, hooks); });
  EXPECT_EQ(folder.file_count(), 0);

  double last_fraction = 0;
  cancel = false;
  hooks.on_completion = [&](const Completion& /*done*/, double fraction) { last_fraction = fraction; };
  EXPECT_NEAR(run(job, hooks).logdet.value_or(1), 0, 1e-9);
  EXPECT_NEAR(last_fraction, 1, 1e-9);
}

}  // namespace
}  // namespace outcore::test
