// The kernels of an emulated product, on emulated threads and on a GPU.

#include <random>

#include "kernels/portable/gpu_array.hpp"
#include "plan/emulation/tasks.hpp"
#include "tests/unit/with_device.hpp"

namespace outcore::test {
namespace {

class Residues : public WithDevice {
 protected:
  struct Converted {
    ResiduePanel panel;
    PanelFindings findings;
  };

  /// The panel's memory starts as NaN, and has the columns of `a` as its lines.
  Converted convert(const Dense& a, DType dtype, bool through_adjoint = false) {
    ResiduePanel panel{.dtype = dtype, .depth = a.rows, .lines = a.cols};
    panel.data = put(nans({panel.bytes() / 8 + 1, 1}), DType::f64).data;
    const TileView from = put(through_adjoint ? apply(Op::adjoint, a) : a, dtype);
    PanelFindings& findings = device().findings().panels.front() = {};
    device().residues()->copy_to_panel({from, panel.entries(), through_adjoint, through_adjoint});
    device().residues()->convert(panel, &findings);
    on_host(from);  // This waits for the kernels.
    return {panel, findings};
  }

  /// Returns α aᴴ b + β c.
  Dense product(DType dtype, const Dense& a, const Dense& b, Scalar alpha = 1, Scalar beta = 0,
                const std::optional<Dense>& c = std::nullopt, bool is_hermitian = false) {
    const TileView result = put(c.value_or(nans({a.cols, b.cols})), dtype);
    device().residues()->multiply(
        {alpha, convert(a, dtype, true).panel, convert(b, dtype).panel, beta, result, is_hermitian});
    return get(result);
  }
};

Dense integers(Shape shape, DType dtype, int bits, std::uint64_t seed) {
  Dense a = std::ldexp(1.0, bits) * random_matrix(shape, dtype, seed);
  for (Scalar& entry : a.values) entry = {std::round(entry.real()), std::round(entry.imag())};
  return a;
}

/// Returns entry (i, j) of aᴴ b for integer entries, from sums of 128 bits.
std::complex<long double> exact_entry(const Dense& a, const Dense& b, Index i, Index j) {
  const auto whole = [](double x) { return static_cast<__int128_t>(x); };
  __int128_t real = 0;
  __int128_t imaginary = 0;
  for (Index k = 0; k < a.rows; ++k) {
    real += whole(a(k, i).real()) * whole(b(k, j).real()) + whole(a(k, i).imag()) * whole(b(k, j).imag());
    imaginary +=
        whole(a(k, i).real()) * whole(b(k, j).imag()) - whole(a(k, i).imag()) * whole(b(k, j).real());
  }
  return {static_cast<long double>(real), static_cast<long double>(imaginary)};
}

/// Returns the largest error of a real or imaginary part, in units of ε times that part.
double error_in_roundings(const Dense& found, const Dense& a, const Dense& b, DType dtype) {
  double worst = 0;
  for (Index j = 0; j < found.cols; ++j) {
    for (Index i = 0; i < found.rows; ++i) {
      const std::complex<long double> exact = exact_entry(a, b, i, j);
      for (const auto& [part, wanted] :
           {std::pair{found(i, j).real(), exact.real()}, {found(i, j).imag(), exact.imag()}}) {
        const double error =
            part == wanted ? 0 : static_cast<double>(std::abs((part - wanted) / wanted)) / epsilon_of(dtype);
        if (!(error <= worst)) worst = std::isnan(error) ? INFINITY : error;
      }
    }
  }
  return worst;
}

TEST_P(Residues, IntegersOfFullLengthAreRoundedOnce) {
  for (const DType dtype : all_dtypes) {
    for (const auto& [rows, cols, depth] :
         {std::array<Index, 3>{1, 1, 1}, {15, 17, 16}, {33, 2, 131}, {3, 4, 1100}}) {
      const int bits = is_double_precision(dtype) ? 52 : 23;
      const Dense a = integers({depth, rows}, dtype, bits, 1);
      const Dense b = integers({depth, cols}, dtype, bits, 2);
      EXPECT_LE(error_in_roundings(product(dtype, a, b), a, b, dtype), 1) << name_of(dtype) << ' ' << depth;
    }
  }
}

// Parallel lines give the largest integers that the moduli must tell apart, and equal entries the largest
// sums.
TEST_P(Residues, TheLargestProductsDoNotWrapAround) {
  for (const DType dtype : all_dtypes) {
    for (const Index depth : {Index{1}, deepest_residue_panel}) {
      Dense a(depth, depth == 1 ? 60 : 2);
      for (Index j = 0; j < a.cols; ++j)
        std::fill_n(&a(0, j), depth, static_cast<double>(j % 2 == 0 ? 64 + j : -64 - j));
      EXPECT_EQ(error_in_roundings(product(dtype, a, a), a, a, dtype), 0) << name_of(dtype);
    }
  }
}

TEST_P(Residues, ALargeResultIsTakenInBlocksAndAHermitianOneKeepsItsUpperTriangle) {
  for (const DType dtype : {DType::f64, DType::c64}) {
    const Index n = on_gpu() ? 700 : 75;
    const Dense a = integers({5, n}, dtype, 6, 1);
    const Dense square = integers({n, n}, dtype, 6, 2);
    const Dense c = square + apply(Op::adjoint, square);
    const Dense wanted = Scalar(-2) * (apply(Op::adjoint, a) * a) + Scalar(3) * c;
    EXPECT_EQ(norm(product(dtype, a, a, -2, 3, c) - wanted), 0);
    EXPECT_EQ(norm(product(dtype, a, a, -2, 3, c, true) - (lower_triangle(wanted - c) + c)), 0);
  }
}

TEST_P(Residues, EachLineHasItsOwnScaleFromSubnormalsToOverflow) {
  for (const DType dtype : all_dtypes) {
    const bool is_double = is_double_precision(dtype);
    const int least = is_double ? -1074 : -149;
    const int most = is_double ? 1018 : 122;
    const Dense a = integers({40, 3}, dtype, 5, 1);
    const Dense b = integers({40, 2}, dtype, 5, 2);
    for (const auto& [of_a, of_b] :
         {std::pair{least, most}, {most, least}, {least / 2, least - least / 2}, {most / 2, most / 2 - 10}}) {
      Dense scaled_a = std::ldexp(1.0, of_a) * a;
      std::fill_n(&scaled_a(0, 1), a.rows, 0);
      const Dense found = product(dtype, scaled_a, std::ldexp(1.0, of_b) * b);
      Dense wanted = std::ldexp(1.0, of_a + of_b) * (apply(Op::adjoint, a) * b);
      wanted(1, 0) = wanted(1, 1) = 0;
      EXPECT_EQ(found.values, wanted.values) << name_of(dtype) << ' ' << of_a;
    }
  }
}

TEST_P(Residues, TheGuardPassesOnlyWhatKeepsItsAccuracy) {
  for (const DType dtype : all_dtypes) {
    const Dense even = random_matrix({200, 3}, dtype, 1);
    Dense uneven = even;
    for (Index k = 0; k < 200; k += 2) uneven(k, 2) *= 0x1p-40;
    Dense sparse(200, 3);
    sparse(7, 1) = 3;
    const auto passes = [&](const Dense& a, const Dense& b, Accuracy accuracy) {
      return MultiplyPanels{.accuracy = accuracy}.is_accurate(convert(a, dtype).findings,
                                                              convert(b, dtype).findings);
    };
    EXPECT_TRUE(passes(even, even, Accuracy::entrywise));
    EXPECT_TRUE(passes(sparse, sparse, Accuracy::entrywise));
    EXPECT_TRUE(passes(Dense(200, 3), even, Accuracy::entrywise));
    EXPECT_FALSE(passes(even, uneven, Accuracy::entrywise));
    EXPECT_FALSE(passes(uneven, sparse, Accuracy::entrywise));
    EXPECT_TRUE(passes(uneven, uneven, Accuracy::normwise));
    for (const double invalid : {nan, -std::numeric_limits<double>::infinity()}) {
      uneven(199, 0) = invalid;
      EXPECT_FALSE(passes(even, uneven, Accuracy::normwise));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(On, Residues, ::testing::Values(Hardware::emulated_gpu, Hardware::gpu),
                         hardware_name);

}  // namespace
}  // namespace outcore::test
