// The contract of Device, which every implementation must meet.

#include "kernels/arithmetic.hpp"
#include "tests/unit/with_device.hpp"

namespace outcore::test {
namespace {

constexpr std::array sizes{Index{0}, Index{1}, Index{37}, Index{130}};

Dense with_nans_above(Dense a) {
  for (Index j = 0; j < a.cols; ++j) {
    for (Index i = 0; i < j; ++i) a(i, j) = nan;
  }
  return a;
}

class DeviceContract : public WithDevice {
 protected:
  std::int32_t potrf_status(TileView a) {
    const TileView status = put(nans({1, 1}), DType::f32);
    device().potrf(a, status.as<std::int32_t>());
    return get_status(status);
  }

  template <class Check>
  static void for_each_type_and_size(Check check) {
    for (const DType dtype : all_dtypes) {
      for (const Index n : sizes) {
        SCOPED_TRACE(fmt::format("{}, n = {}", name_of(dtype), n));
        check(dtype, n);
      }
    }
  }
};

OUTCORE_TEST_ON_EACH_DEVICE(DeviceContract);

TEST_P(DeviceContract, Gemm) {
  for_each_type_and_size([&](DType dtype, Index k) {
    for (const Op op_a : {Op::none, Op::transpose, Op::adjoint}) {
      for (const Op op_b : {Op::none, Op::transpose, Op::adjoint}) {
        const Dense a = random_matrix(apply(op_a, Shape{9, k}), dtype, 1);
        const Dense b = random_matrix(apply(op_b, Shape{k, 14}), dtype, 2);
        const Dense c = random_matrix({9, 14}, dtype, 3);
        const Scalar alpha{-0.5, is_complex(dtype) ? 2.0 : 0.0};
        const Scalar beta = op_a == op_b ? 0 : 3;
        const TileView result = put(beta == 0.0 ? nans(c.shape()) : c, dtype);
        device().gemm(op_a, op_b, alpha, put(a, dtype), put(b, dtype), beta, result);
        const Dense expected = alpha * (apply(op_a, a) * apply(op_b, b)) + beta * c;
        EXPECT_LT(scaled(get(result) - expected, norm(expected), k, dtype), limit);
      }
    }
  });
}

TEST_P(DeviceContract, InnerProducts) {
  for (const DType dtype : all_dtypes) {
    // The last shape has more sums than a GPU's workspace holds at once.
    for (const auto& [rows, left, right] :
         {std::array<Index, 3>{0, 3, 2}, {511, 1, 1}, {2000, 9, 0}, {2049, 9, 14}, {1030, 250, 260}}) {
      const Dense a = random_matrix({rows, left}, dtype, 1);
      const Dense b = random_matrix({rows, right}, dtype, 2);
      const TileView c = put(nans({left, right}), dtype);
      device().inner_products(put(a, dtype), put(b, dtype), c);
      const Dense expected = apply(Op::adjoint, a) * b;
      EXPECT_LT(scaled(get(c) - expected, norm(expected), 1, dtype), limit) << name_of(dtype) << ' ' << rows;
    }
  }
}

TEST_P(DeviceContract, InnerProductsOfConstantColumnsDoNotDrift) {
  constexpr Index rows = 1 << 19;
  Dense a(rows, 2);
  std::fill(a.values.begin(), a.values.end(), 0.1F);
  const TileView columns = put(a, DType::f32);
  const TileView c = put(nans({2, 2}), DType::f32);
  device().inner_products(columns, columns, c);
  EXPECT_LT(std::abs(get(c)(1, 0) / (a(0, 0) * a(0, 0) * double{rows}) - 1.0),
            limit * epsilon_of(DType::f32));
}

TEST_P(DeviceContract, Herk) {
  for_each_type_and_size([&](DType dtype, Index k) {
    for (const Op op : {Op::none, Op::adjoint}) {
      for (const double beta : {0.0, 1.0}) {
        const Dense a = random_matrix(apply(op, Shape{21, k}), dtype, 1);
        const Dense c = random_spd(21, dtype, 2);
        const TileView result = put(beta == 0 ? nans(c.shape()) : with_nans_above(c), dtype);
        device().herk(op, -1, put(a, dtype), beta, result);
        const Dense expected = beta * c - apply(op, a) * apply(Op::adjoint, apply(op, a));
        EXPECT_LT(scaled(lower_triangle(get(result) - expected), norm(expected), k, dtype), limit);
      }
    }
  });
}

TEST_P(DeviceContract, TrmmAndTrsmUndoEachOther) {
  for_each_type_and_size([&](DType dtype, Index n) {
    const Dense l = factor_of(random_spd(n, dtype, 1));
    const TileView triangle = put(with_nans_above(l), dtype);
    for (const Side side : {Side::left, Side::right}) {
      for (const Op op : {Op::none, Op::adjoint}) {
        const Dense b = random_matrix(side == Side::left ? Shape{n, 5} : Shape{5, n}, dtype, 2);
        const Dense expected = -2.0 * (side == Side::left ? apply(op, l) * b : b * apply(op, l));
        const TileView c = put(nans(b.shape()), dtype);
        device().trmm(side, op, -2, triangle, put(b, dtype), c);
        EXPECT_LT(scaled(get(c) - expected, norm(expected), n, dtype), limit);
        device().trsm(side, op, triangle, c, Part::lower);
        EXPECT_LT(scaled(get(c) + 2.0 * b, norm(b), n, dtype), limit);
      }
    }
  });
}

TEST_P(DeviceContract, SplitTrsm) {
  const Index n = 2 * device().leaves().trsm + 7;
  for (const DType dtype : all_dtypes) {
    const Dense l = lower_triangle(random_matrix({n, n}, dtype, 1)) + 32.0 * identity(n);
    const TileView triangle = put(with_nans_above(l), dtype);
    for (const Side side : {Side::left, Side::right}) {
      for (const Op op : {Op::none, Op::adjoint}) {
        const Dense b = random_matrix(side == Side::left ? Shape{n, 3} : Shape{3, n}, dtype, 2);
        const TileView solved = put(b, dtype);
        Trsm{side, op}(device(), triangle, solved);
        const Dense product = side == Side::left ? apply(op, l) * get(solved) : get(solved) * apply(op, l);
        EXPECT_LT(scaled(product - b, norm(b), n, dtype), limit) << name_of(dtype);
      }
    }
  }
}

TEST_P(DeviceContract, SplitHerk) {
  const Index n = device().leaves().herk + 7;
  for (const auto& [op, dtype] : {std::pair{Op::none, DType::c64}, std::pair{Op::adjoint, DType::c128}}) {
    const Dense a = random_matrix(apply(op, Shape{n, 2}), dtype, 1);
    const TileView c = put(with_nans_above(identity(n)), dtype);
    Herk{op, -1, 2}(device(), put(a, dtype), c);
    const Dense expected = 2.0 * identity(n) - apply(op, a) * apply(Op::adjoint, apply(op, a));
    EXPECT_LT(scaled(lower_triangle(get(c) - expected), norm(expected), 2, dtype), limit) << name_of(dtype);
  }
}

TEST_P(DeviceContract, Potrf) {
  for_each_type_and_size([&](DType dtype, Index n) {
    Dense a = random_spd(n, dtype, 1);
    const TileView factored = put(with_nans_above(a), dtype);
    EXPECT_EQ(potrf_status(factored), 0);
    const Dense l = lower_triangle(get(factored));
    EXPECT_LT(scaled(l * apply(Op::adjoint, l) - a, norm(a), n, dtype), limit);
    if (n == 0) return;
    a(n * 2 / 3, n * 2 / 3) = -1;
    EXPECT_EQ(potrf_status(put(a, dtype)), n * 2 / 3 + 1);
  });
}

TEST_P(DeviceContract, SinglePrecisionKeepsAllItsBits) {
  constexpr Index n = 256;
  const Dense a = (1 + 0x1p-20) * identity(n);  // TF32 would round this to 1
  const TileView c = put(nans({n, n}), DType::f32);
  device().gemm(Op::none, Op::none, 1, put(a, DType::f32), put(identity(n), DType::f32), 0, c);
  EXPECT_EQ(norm(get(c) - a), 0);
}

}  // namespace
}  // namespace outcore::test
