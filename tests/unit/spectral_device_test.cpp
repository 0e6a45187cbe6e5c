// The contract of the eigensolver's steps in Device. Without a GPU, the CUDA kernels run on emulated threads.

#include <numbers>

#include "kernels/portable/merge_table.hpp"
#include "kernels/portable/sturm.hpp"
#include "kernels/tile/largest.hpp"
#include "linalg/eigh/chase_tasks.hpp"
#include "linalg/eigh/deflation.hpp"
#include "linalg/eigh/tridiagonal_tasks.hpp"
#include "tests/unit/with_device.hpp"

namespace outcore::test {
namespace {

/// z ← (I − v vᴴ) z on the rows from `first` on, where v is part of a column of `vectors`.
void reflect(const Dense& vectors, Index first_entry, Index count, Index column, Index first, Dense& z) {
  count = std::min(count, z.rows - first);
  for (Index j = 0; j < z.cols; ++j) {
    Scalar product = 0;
    for (Index i = 0; i < count; ++i)
      product += std::conj(vectors(first_entry + i, column)) * z(first + i, j);
    for (Index i = 0; i < count; ++i) z(first + i, j) -= vectors(first_entry + i, column) * product;
  }
}

/// Returns Q z for the reflectors that a chase on a band of width b has left.
Dense times_q(const Dense& vectors, Index b, Dense z) {
  for (Index s = z.rows - 1; s > 0; --s) {
    for (Index row = s; row < z.rows; row += b) reflect(vectors, row - s, b, s, row, z);
  }
  return z;
}

Dense part_of(const Dense& a, Index first_row, Index rows) {
  Dense part(rows, a.cols);
  for (Index j = 0; j < a.cols; ++j) {
    for (Index i = 0; i < rows; ++i) part(i, j) = a(first_row + i, j);
  }
  return part;
}

Dense tridiagonal(Index n, const std::function<double(Index)>& diagonal, double coupling) {
  using portable::Tridiagonal;
  Dense t(n, Tridiagonal::columns);
  for (Index i = 0; i < n; ++i) {
    t(i, Tridiagonal::diagonal) = diagonal(i);
    t(i, Tridiagonal::coupling) = i == 0 ? 0 : coupling;
    t(i, Tridiagonal::coupling_squared) = i == 0 ? 0 : coupling * coupling;
    t(i, Tridiagonal::phase_re) = 1;
  }
  return t;
}

class SpectralContract : public WithDevice {
 protected:
  static bool is_emulated() { return GetParam() == Hardware::emulated_gpu; }

  void check_householder(const Dense& a, DType dtype) {
    const TileView v = put(a, dtype);
    const TileView r = put(Dense(a.cols, a.cols), dtype);
    device().householder(v, r);
    const Dense vectors = get(v);
    const Dense triangle = get(r);
    Dense product(a.rows, a.cols);
    for (Index j = 0; j < a.cols; ++j) std::copy_n(&triangle.values[j * a.cols], j + 1, &product(0, j));
    for (Index j = a.cols - 1; j >= 0; --j) reflect(vectors, 0, a.rows, j, 0, product);
    EXPECT_LT(scaled(product - a, norm(a), 4, dtype), limit);

    const Dense gram = apply(Op::adjoint, vectors) * vectors;
    for (Index j = 0; j < a.cols; ++j) {
      const double squared = gram(j, j).real();
      EXPECT_LT(std::min(squared, std::abs(squared - 2)), (limit + std::sqrt(a.rows)) * epsilon_of(dtype))
          << "column " << j;
    }
  }

  /// Chases in two calls, and undoes the reflectors on a few columns.
  void check_chase(Index n, Index b, DType dtype) {
    Dense a = random_hermitian(n, dtype, n);
    Dense stored(2 * b, n);
    for (Index j = 0; j < n; ++j) {
      for (Index i = j; i < n; ++i) {
        if (i > j + b) a(i, j) = a(j, i) = 0;
        if (i <= j + b) stored(i - j, j) = a(i, j);
      }
    }
    const TileView band = put(stored, dtype);
    const TileView reflectors = put(Dense(n + b, n), dtype);
    for (const SweepRange sweeps : {SweepRange{0, n / 3, 3}, SweepRange{n / 3, n - n / 3, 3}}) {
      device().chase(band, sweeps, reflectors.columns(sweeps.first, sweeps.count));
    }
    stored = get(band);
    Dense t(n, n);
    for (Index j = 0; j < n; ++j) {
      t(j, j) = stored(0, j).real();
      if (j + 1 < n) t(j, j + 1) = std::conj(t(j + 1, j) = stored(1, j));
    }
    const Dense vectors = get(reflectors);
    const Dense x = random_matrix({n, 2}, dtype, 1);
    EXPECT_LT(scaled(a * times_q(vectors, b, x) - times_q(vectors, b, t * x), norm(a) * norm(x), n, dtype),
              1);
  }

  /// Checks that A Q_right x = Q_left B x.
  void check_bidiagonal_chase(Index n, Index b, DType dtype) {
    Dense a = random_matrix({n, n}, dtype, n);
    Dense stored(3 * b, n);
    for (Index j = 0; j < n; ++j) {
      for (Index i = 0; i < n; ++i) {
        if (i < j || i > j + b) a(i, j) = 0;
        if (i >= j && i <= j + b) stored(b + i - j, j) = a(i, j);
      }
    }
    const TileView band = put(stored, dtype);
    const TileView left = put(Dense(n + b, n), dtype);
    const TileView right = put(Dense(n + b, n), dtype);
    for (const SweepRange sweeps : {SweepRange{0, n / 3, 3}, SweepRange{n / 3, n - n / 3, 3}}) {
      device().chase_to_bidiagonal(band, sweeps, left.columns(sweeps.first, sweeps.count),
                                   right.columns(sweeps.first, sweeps.count));
    }
    stored = get(band);
    Dense bidiagonal(n, n);
    for (Index j = 0; j < n; ++j) std::copy_n(&stored(b, j), std::min<Index>(2, n - j), &bidiagonal(j, j));
    const Dense x = random_matrix({n, 2}, dtype, 1);
    const Dense error = a * times_q(get(right), b, x) - times_q(get(left), b, bidiagonal * x);
    EXPECT_LT(scaled(error, norm(a) * norm(x), n, dtype), 1);
  }

  /// Factors two panels that lie side by side, with a gap that the first one's shift closes.
  void check_panels(Op op, const Dense& panel, DType dtype) {
    const auto [m, b] = panel.shape();
    const Dense original = apply(op, panel);
    const TileView all = put(nans({original.rows, 3 * original.cols}), dtype);
    for (const Index i : {1, 2})
      device().copy(put(original, dtype), all.columns(i * original.cols, original.cols));
    const Index size = all.ld * original.cols;
    const Batch v{put(nans({m, 2 * b}), dtype).columns(0, b), 0, 2};
    const Batch t{put(nans({b, 2 * b}), dtype).columns(0, b), 0, 2};
    const PanelBatch job{op,
                         {all.columns(0, original.cols), 2 * size, 2},
                         size,
                         {v.first, b * v.first.ld, 2},
                         {t.first, b * t.first.ld, 2}};
    device().factor_panels(job);
    const auto fetch = [&](TileView part) {
      const TileView copy = put(Dense(part.rows, part.cols), dtype);
      device().copy(part, copy);
      return get(copy);
    };
    for (const Index i : {0, 1}) {
      const Dense r = apply(op, fetch(all.columns((i + 1) * original.cols, original.cols)));
      const Dense vectors = fetch(job.v[i]);
      const auto apply_q = [&](const Dense& x) {
        return x - vectors * (fetch(job.t[i]) * (apply(Op::adjoint, vectors) * x));
      };
      EXPECT_LT(scaled(apply_q(r) - panel, norm(panel), b, dtype), limit);
      const Dense x = random_matrix({m, 1}, dtype, 3);
      const auto squares = [](const Dense& y) { return norm(apply(Op::adjoint, y) * y); };
      EXPECT_LT(std::abs(squares(apply_q(x)) / squares(x) - 1), limit * epsilon_of(dtype));
      for (Index j = 0; j < b; ++j)
        EXPECT_EQ(std::count(&r.values[j * m] + j + 1, &r.values[j * m] + m, Scalar{}), m - j - 1);
    }
  }

  void check_reflect(DType dtype, Index order, Index b, Index columns) {
    SCOPED_TRACE(fmt::format("{}, order {}, b = {}, {} columns", name_of(dtype), order, b, columns));
    const Dense v = 1 / std::sqrt(b) * random_matrix({order, order}, dtype, 1);
    Dense z = random_matrix({2 * order, columns}, dtype, 2);
    const TileView top = put(part_of(z, 0, order), dtype);
    const TileView bottom = put(part_of(z, order, order), dtype);
    device().reflect(b, put(v, dtype), top, bottom);
    for (Index s = order - 1; s >= 0; --s) {
      for (Index first = 0; first < order; first += b) reflect(v, first, b, s, s + first, z);
    }
    EXPECT_LT(scaled(get(top) - part_of(z, 0, order), norm(z), order, dtype), limit);
    EXPECT_LT(scaled(get(bottom) - part_of(z, order, order), norm(z), order, dtype), limit);
  }
};

INSTANTIATE_TEST_SUITE_P(On, SpectralContract,
                         ::testing::Values(Hardware::cpu, Hardware::gpu, Hardware::emulated_gpu),
                         hardware_name);

TEST_P(SpectralContract, FillAndCopyTouchOnlyTheirBlock) {
  for (const DType dtype : all_dtypes) {
    Dense expected = random_matrix({300, 20}, dtype, 1);
    const Dense source = random_matrix({257, 9}, dtype, 2);
    const TileView a = put(expected, dtype);
    device().copy(put(source, dtype), a.block(40, 10, source.shape()));
    device().fill(3, a.diagonals(1));
    device().fill(5, a.block(2, 2, {0, 4}));
    for (Index j = 0; j < source.cols; ++j)
      std::copy_n(&source.values[j * source.rows], source.rows, &expected(40, 10 + j));
    for (Index j = 0; j < expected.cols; ++j) expected(j, j) = 3;
    EXPECT_EQ(norm(get(a) - expected), 0);
  }
}

TEST_P(SpectralContract, AddTouchesOnlyItsBlock) {
  for (const DType dtype : all_dtypes) {
    Dense expected = random_matrix({300, 20}, dtype, 1);
    const TileView a = put(expected, dtype);
    device().add(put(expected, dtype).block(40, 10, {257, 9}), a.block(40, 10, {257, 9}));
    for (Index j = 10; j < 19; ++j) {
      for (Index i = 40; i < 297; ++i) expected(i, j) *= 2;
    }
    EXPECT_EQ(norm(get(a) - expected), 0);
  }
}

TEST_P(SpectralContract, ScaleSpansTheWholeRange) {
  for (const DType dtype : all_dtypes) {
    const double tiny = least_normal_of(dtype) / 16;
    Dense factors(2, 1);
    factors.values = {-1 / least_normal_of(dtype), 16};
    const TileView a = put(tiny * identity(5), dtype);
    device().scale(put(factors, DType::f64), a);
    EXPECT_EQ(norm(get(a) + identity(5)), 0) << name_of(dtype);
  }
}

TEST_P(SpectralContract, MeasureColumnsStopsAtTheDiagonal) {
  for (const DType dtype : all_dtypes) {
    for (const Index height : {1, 290, 1000}) {
      const Dense a = random_matrix({300, 20}, dtype, 1);
      Dense expected(20, 1);
      for (Index j = 0; j < a.cols; ++j) {
        for (Index i = 0; i < std::min(height + j, a.rows); ++i)
          expected(j, 0) =
              std::max({expected(j, 0).real(), std::abs(a(i, j).real()), std::abs(a(i, j).imag())});
      }
      const TileView largest = put(nans({20, 1}), DType::f64);
      device().measure_columns(put(a, dtype), height, largest);
      EXPECT_EQ(norm(get(largest) - expected), 0) << name_of(dtype) << ' ' << height;
    }
  }
}

TEST_P(SpectralContract, GetrfAndTrsmDivideByASubnormalPivot) {
  for (const DType dtype : all_dtypes) {
    // The second pivot is subnormal, in a column whose first entry is not. The third column is huge.
    const double tiny = least_normal_of(dtype) / 256;
    Dense factors(3, 3);
    factors(0, 0) = factors(0, 1) = 1;
    factors(1, 1) = tiny;
    factors(2, 2) = 1 / least_normal_of(dtype);
    Dense a = factors;
    a(2, 1) = tiny / 2;
    factors(2, 1) = 0.5;
    const TileView lu = put(a, dtype);
    device().getrf(lu, put(Dense(4, 1), DType::f64).as<std::int64_t>(), put(Dense(0, 0), dtype));
    EXPECT_EQ(norm(get(lu) - factors), 0) << name_of(dtype);

    Dense b(3, 1);
    b(1, 0) = 2 * tiny;
    const TileView x = put(b, dtype);
    device().trsm(Side::left, Op::none, lu, x, Part::upper);
    EXPECT_EQ(get(x).values, (std::vector<Scalar>{-2, 2, 0})) << name_of(dtype);
  }
}

TEST_P(SpectralContract, TrsmInEveryForm) {
  std::uint64_t seed = 0;
  for (const Part part : {Part::lower, Part::unit_lower, Part::upper}) {
    for (const Side side : {Side::left, Side::right}) {
      for (const Op op : {Op::none, Op::transpose, Op::adjoint}) {
        const DType dtype = all_dtypes.at(++seed % 4);
        const Index n =
            std::array{1, 31, 33, 70, GetParam() == Hardware::emulated_gpu ? 64 : 256}.at(seed % 5);
        Dense l = 0.0625 * lower_triangle(random_matrix({n, n}, dtype, seed)) + 2.0 * identity(n);
        Dense stored = l;
        for (Index j = 0; j < n; ++j) {
          for (Index i = 0; i < j; ++i) stored(i, j) = nan;
          if (part == Part::unit_lower) std::tie(stored(j, j), l(j, j)) = std::pair{nan, 1.0};
        }
        const Op flip = part == Part::upper ? Op::transpose : Op::none;
        const Dense t = apply(op, apply(flip, l));
        const Index vectors = seed / 4 % 2 == 0 ? 35 : 3;  // A GPU has a kernel for many, and one for few.
        const Dense b = random_matrix(side == Side::left ? Shape{n, vectors} : Shape{vectors, n}, dtype, 2);
        const TileView x = put(b, dtype);
        device().trsm(side, op, put(apply(flip, stored), dtype), x, part);
        EXPECT_LT(scaled((side == Side::left ? t * get(x) : get(x) * t) - b, norm(b), 1, dtype), limit)
            << seed;
      }
    }
  }
}

TEST_P(SpectralContract, Householder) {
  for (const DType dtype : all_dtypes) {
    for (const Shape shape : std::initializer_list<Shape>{{1, 1}, {16, 16}, {129, 16}, {300, 5}}) {
      SCOPED_TRACE(fmt::format("{}, {} x {}", name_of(dtype), shape.rows, shape.cols));
      check_householder(random_matrix(shape, dtype, 1), dtype);
    }
    check_householder(Dense(40, 4), dtype);
    check_householder(random_matrix({140, 1}, dtype, 1) * random_matrix({1, 8}, dtype, 2), dtype);
    check_householder(1e-30 * random_matrix({40, 4}, dtype, 1), dtype);
  }
  check_householder(random_matrix({33'000, is_emulated() ? 2 : 16}, DType::c128, 1), DType::c128);
}

TEST_P(SpectralContract, ChaseBulges) {
  std::vector<Shape> orders_and_bands{{3, 1}, {7, 2}, {9, 8}, {37, 4}, {40, 16}};
  if (!is_emulated())
    orders_and_bands.insert(orders_and_bands.end(),
                            {{600, 8}, {700, 32}, {800, 64}, {900, 128}, {1100, widest_band}});
  for (const DType dtype : all_dtypes) {
    for (const auto& [n, b] : orders_and_bands) {
      SCOPED_TRACE(fmt::format("{}, n = {}, b = {}", name_of(dtype), n, b));
      check_chase(n, b, dtype);
    }
  }
  check_chase(70, 64, DType::c64);
}

TEST_P(SpectralContract, ChaseToBidiagonal) {
  for (const DType dtype : all_dtypes) {
    std::vector<Shape> orders_and_bands{{3, 1}, {7, 2}, {9, 8}, {21, 4}};
    if (!is_emulated())
      orders_and_bands.insert(orders_and_bands.end(), {{500, 32}, {600, 64}, {700, widest_fast_band(dtype)}});
    for (const auto& [n, b] : orders_and_bands) {
      SCOPED_TRACE(fmt::format("{}, n = {}, b = {}", name_of(dtype), n, b));
      check_bidiagonal_chase(n, b, dtype);
    }
  }
  check_bidiagonal_chase(70, 64, DType::c64);
}

TEST_P(SpectralContract, FactorPanels) {
  for (const DType dtype : all_dtypes) {
    for (const Op op : {Op::none, Op::adjoint}) {
      SCOPED_TRACE(name_of(dtype));
      for (const Shape shape : {Shape{2, 1}, Shape{300, 8}})
        check_panels(op, random_matrix(shape, dtype, 1), dtype);
      for (const Index rows : {1000, 1100})
        check_panels(op, random_matrix({rows, is_emulated() ? 2 : 40}, dtype, 1), dtype);
      check_panels(op, Dense(40, 4), dtype);
      check_panels(op, random_matrix({40, 1}, dtype, 1) * random_matrix({1, 8}, dtype, 2), dtype);
      if (!is_emulated()) check_panels(op, random_matrix({512, PanelBatch::widest}, dtype, 1), dtype);
    }
  }
  check_panels(Op::adjoint, random_matrix({80, 40}, DType::c128, 1), DType::c128);
}

TEST_P(SpectralContract, Reflect) {
  for (const DType dtype : all_dtypes) {
    for (const auto& [order, b] :
         std::initializer_list<Shape>{{1, 1}, {4, 2}, {32, 1}, {32, 16}, {64, 32}, {widest_band, 32}})
      check_reflect(dtype, order, b, order > 64 ? 3 : 70);
  }
}

TEST_P(SpectralContract, ReflectInBlocks) {
  for (const DType dtype : all_dtypes) {
    check_reflect(dtype, 128, 64, 5);
    check_reflect(dtype, 128, 128, is_complex(dtype) ? 37 : 73);
    if (!is_complex(dtype)) check_reflect(dtype, 256, 256, 41);
  }
  check_reflect(DType::f64, widest_band, 256, 1);
  // These have more depths than one launch takes.
  check_reflect(DType::f32, 5 * Index{64}, 64, 1);
  check_reflect(DType::c128, 3 * Index{64}, 64, 1);
}

TEST_P(SpectralContract, ADenseBlockSkipsOnlyZeros) {
  if (GetParam() == Hardware::emulated_gpu) GTEST_SKIP() << "it has no kernel of its own";
  constexpr Index order = widest_band;
  constexpr DType dtype = DType::f64;
  for (const Index b : {64, 256, 512}) {
    const TileView v = put(1 / std::sqrt(b) * random_matrix({order, order}, dtype, 1), dtype);
    const TileView q = put(Dense(2 * order, 2 * order), dtype);
    const auto [top, bottom] = std::array{put(random_matrix({order, 3}, dtype, 2), dtype),
                                          put(random_matrix({order, 3}, dtype, 3), dtype)};
    const auto [new_top, new_bottom] = std::array{put(nans({order, 3}), dtype), put(nans({order, 3}), dtype)};
    FormDense{b}(device(), v, q);
    ApplyDense{b}(device(), q, top, bottom, new_top, new_bottom);
    device().reflect(b, v, top, bottom);
    EXPECT_LT(scaled(get(new_top) - get(top), norm(get(top)), order, dtype), limit) << b;
    EXPECT_LT(scaled(get(new_bottom) - get(bottom), norm(get(bottom)), order, dtype), limit) << b;
  }
}

TEST_P(SpectralContract, BisectFindsEachEigenvalueToItsPrecision) {
  constexpr Index n = 150;
  constexpr Index first = 11;
  const TileView second_difference = put(tridiagonal(
                                             n, [](Index) { return 0.5; }, 1),
                                         DType::f64);
  for (const DType precision : {DType::f32, DType::f64}) {
    const TileView values = put(nans({n - first, 1}), DType::f64);
    device().bisect(second_difference, first, precision, values);
    const Dense found = get(values);
    for (Index k = first; k < n; ++k) {
      const double expected = 0.5 - 2 * std::cos(static_cast<double>(k + 1) * std::numbers::pi / (n + 1));
      EXPECT_NEAR(found(k - first, 0).real(), expected, 8 * epsilon_of(precision));
    }
  }
}

TEST_P(SpectralContract, BisectIsExactOnADiagonal) {
  const std::array entries{1.0 / 3, 0.0, -1e-90, 1.0 / 3, -7.0};
  const TileView values = put(nans({5, 1}), DType::f64);
  device().bisect(put(tridiagonal(
                          5, [&](Index i) { return entries.at(i); }, 0),
                      DType::f64),
                  0, DType::f64, values);
  EXPECT_EQ(get(values).values, (std::vector<Scalar>{-7.0, -1e-90, 0.0, 1.0 / 3, 1.0 / 3}));
}

// Equal poles and zeros in z give both kinds of deflation.
TEST_P(SpectralContract, ExpandGivesTheVectorsOfAMerge) {
  using portable::MergeTable;
  constexpr Index half = 20;
  Dense child(half, MergeTable::columns);
  Dense poles(2 * half, 1);
  Dense z(2 * half, 1);
  for (Index i = 0; i < half; ++i) {
    poles(i, 0) = poles(half + i, 0) = child(i, MergeTable::value) =
        std::floor(static_cast<double>(i) / 1.5) / 16;
    z(i, 0) = child(i, MergeTable::bottom) = i % 5 == 0 ? 0 : -0.25;
    z(half + i, 0) = child(i, MergeTable::top) = i % 3 == 0 ? 1e-9 : 0.2;
  }
  std::deque<std::vector<double>> memory;
  const auto on_the_host = [&](const Dense& a) {
    const TileView view =
        TileView::packed(memory.emplace_back(a.values.size()).data(), DType::f64, a.shape());
    a.copy_to(view);
    return view;
  };
  Dense table(2 * half, MergeTable::columns);
  const TileView node = on_the_host(table);
  Merge{half}(host::device(),
              on_the_host(tridiagonal(
                  2 * half, [](Index) { return 1; }, 0.5)),
              on_the_host(child), on_the_host(child), node);
  table.copy_from(node);
  Dense values(2 * half, 1);
  for (Index j = 0; j < 2 * half; ++j) values(j, 0) = table(j, MergeTable::value);

  const MergePattern pattern(portable::block_of<double>(node), 1);
  Index known_zeros = 0;
  for (Index at = 0; at < 4 * half * half; ++at) {
    const auto [j, i] = std::div(at, 2 * half);
    if (pattern.has_entries(i, {j, j + 1})) continue;
    EXPECT_EQ(MergeTable::entry(portable::block_of<double>(node), i, j), 0);
    ++known_zeros;
  }
  EXPECT_GT(known_zeros, 4 * half);

  const Dense a = diagonal_matrix(poles) + 0.5 * (z * apply(Op::adjoint, z));
  for (const DType dtype : all_dtypes) {
    const TileView padded = put(nans({2 * half + 2, 2 * half}), dtype);
    device().expand(put(table, DType::f64), 0, 0, padded.columns(0, 7));
    device().expand(put(table, DType::f64), 0, 7, padded.columns(7, 2 * half - 7));
    const Dense u = part_of(get(padded), 0, 2 * half);
    EXPECT_EQ(norm(part_of(get(padded), 2 * half, 2)), 0);
    EXPECT_LT(scaled(a * u - u * diagonal_matrix(values), norm(a), 2 * half, dtype), 1);
    EXPECT_LT(scaled(apply(Op::adjoint, u) * u - identity(2 * half), 1, 2 * half, dtype), 1);
  }
}

TEST_P(SpectralContract, EighOfOneTile) {
  for (const DType dtype : all_dtypes) {
    for (const Index n : {0, 1, 70}) {
      const Dense a = random_hermitian(n, dtype, 1);
      const TileView v = put(a, dtype);
      const TileView values = put(nans({n, 1}), real_type_of(dtype));
      const TileView status = put(nans({1, 1}), DType::f32);
      device().eigh(
          v, true, values,
          put(Dense((on_gpu() ? reference_gpu_profile() : core_profile()).eigh_workspace(n, true), 1), dtype),
          status.as<std::int32_t>());
      EXPECT_EQ(get_status(status), 0);
      EXPECT_LT(scaled(a * get(v) - get(v) * diagonal_matrix(get(values)), norm(a), n, dtype), limit);
    }
  }
}

}  // namespace
}  // namespace outcore::test
