#include <numbers>

#include "helpers.hpp"

namespace outcore::test {
namespace {

class Algebra : public ::testing::Test {
 protected:
  /// The expected entries go column by column.
  void expect(const MatrixRef& matrix, const std::vector<double>& expected) {
    const auto found = runtime.to_vector<double>(matrix);
    ASSERT_EQ(found.size(), expected.size());
    for (std::size_t i = 0; i < found.size(); ++i) EXPECT_NEAR(found[i], expected[i], 1e-13) << i;
  }

  Runtime runtime{many_tiles};
  std::vector<double> entries{1, 2, 3, 4, 5, -6};
  Matrix a = as_matrix(View::by_rows(entries.data(), {2, 3}));
  Matrix v = as_matrix(View::vector(entries.data(), 2));
};

TEST_F(Algebra, ArithmeticBroadcastsAsInNumPy) {
  expect(2 * a - 1, {1, 7, 3, 9, 5, -13});
  expect(a * row_of(a, 0), {1, 4, 4, 10, 9, -18});
  expect(absolute(-a) / as_column(v), {1, 2, 2, 2.5, 3, 3});
  expect(slice(transpose(a), {.first = 2, .count = 2, .step = -2}), {3, 1, -6, 4});
  expect(diag(diag(a) + column_of(a, 2)), {4, 0, 0, -1});
  EXPECT_EQ(runtime.to_vector<Scalar>(adjoint(Scalar{0, 1} * a)).back(), (Scalar{0, 6}));
  EXPECT_CONTAINS(message_of<InputError>([&] { a + v; }), "a vector is a row");
}

TEST_F(Algebra, ReductionsTakeLazyMatrices) {
  expect(runtime.sum(a, Axis::down_columns), {5, 7, -3});
  expect(runtime.mean(a + 1, Axis::along_rows), {3, 2});
  EXPECT_EQ(runtime.sum(a), 9.0);
  EXPECT_EQ(runtime.trace(a), 6.0);
  EXPECT_EQ(runtime.vdot(Scalar{0, 1} * a, a), (Scalar{0, -91}));
  EXPECT_EQ(runtime.norm(a, Norm::one), 9);
  EXPECT_EQ(runtime.norm(a, Norm::infinity), 15);
  EXPECT_NEAR(runtime.norm(diag(v), Norm::two), 2, 1e-14);
  EXPECT_NEAR(runtime.norm(diag(v), Norm::nuclear), 3, 1e-14);
  for (const double scale : {1e-200, 1.0, 1e200})
    EXPECT_NEAR(runtime.norm(scale * a) / scale, std::sqrt(91), 1e-13);
}

TEST_F(Algebra, ASumOfHermitianMatricesIsFactoredWithoutBeingStored) {
  constexpr Index n = 70;
  const Matrix sum = filled(1, n, n) + diag(filled(1, n));
  EXPECT_TRUE(sum.is_hermitian());
  EXPECT_FALSE((sum * filled(2, n)).is_hermitian());
  expect_inverse_of_ones_plus_identity(runtime.to_vector<double>(runtime.inverse(sum, {Assume::spd})), n);
}

TEST_F(Algebra, KernelMatricesAreLazyOrStored) {
  const double beside = std::exp(-0.5);
  const KernelOptions options{.kind = KernelKind::matern12, .lengthscale = 2};
  expect(kernel_matrix(v, options), {1, beside, beside, 1});
  expect(runtime.kernel(v), {1, beside, beside, 1});
  const Matrix lengths = filled(2, 1);
  expect(
      runtime.cross_kernel(v, slice(v, {.count = 1}),
                           {.kind = KernelKind::matern12, .lengthscale_vector = lengths, .derivative = true}),
      {0, beside / 2});
}

TEST_F(Algebra, FactorsAndTrianglesSolve) {
  const Matrix square = slice(a, {}, {.count = 2});
  LuFactor factor(runtime, runtime.lu(square));
  expect(factor.solve(v), {-1.0 / 3, 2.0 / 3});
  expect(factor.solve(v, Op::transpose), {1, 0});
  expect(factor.inverse(), {-5.0 / 3, 4.0 / 3, 2.0 / 3, -1.0 / 3});
  expect(
      runtime.solve(square, v, {.assume = Assume::upper, .triangle = Triangle::upper, .unit_diagonal = true}),
      {-3, 2});
  EXPECT_NEAR(CholeskyFactor(runtime, diag(v)).logdet(), 2 * std::numbers::ln2, 1e-15);
}

TEST_F(Algebra, TheFurtherOptionsArePassedOn) {
  const Matrix ones = filled(1, 2, 2);
  EXPECT_GT(runtime.cholesky(ones, {.jitter_auto = true}).matrix().report().jitter, 0);
  expect(runtime.eigenvalues(diag(v), {.jitter_vector = v}), {2, 4});
  expect(runtime.gram(v, {.standardize = true, .alpha = 3, .add = slice(ones, {0, 1}, {0, 1})}), {7});
  expect(runtime.lstsq(as_column(v), v, {.ridge = 5}), {0.5});
  EXPECT_EQ(runtime.svd(a, {.full_matrices = true}).vh.shape(), (Shape{3, 3}));
  EXPECT_EQ(runtime.qr(transpose(a), {.complete = true}).q.shape(), (Shape{3, 3}));
}

}  // namespace
}  // namespace outcore::test
