// The eigensolver and the SVD with the widths of their bands forced, so that small matrices take every path.

#include <fstream>
#include <regex>

#include "job/registry.hpp"
#include "plan/layout.hpp"
#include "tests/emulated_gpu/device.hpp"
#include "tests/unit/dice.hpp"
#include "tests/unit/fixtures.hpp"
#include "tests/unit/shuffled_executor.hpp"

namespace outcore::test {
namespace {

struct Widths {
  Index tile;
  Index group;
  Index band;
  Index wide_band;
  Index narrowed_per_task = group;
  Index delay = 0;
  int gpus = 1;
};

/// Runs the tasks that a GPU would get, in a random order, and returns the results.
std::vector<Dense> results_of(const Job& job, const Widths& widths, Device& gpu) {
  const auto operation = make_operation(job, {});
  const Plan plan =
      lay_out(operation->workload, {2, widths.gpus, 256 * MiB, 256 * MiB}, widths.tile, HostUse::prefetch);
  plan.residency.decisions->derive = [&](std::string_view /*algorithm*/,
                                         const std::vector<Index>& /*problem*/) {
    return Decisions::Sizes{{"group", widths.group},
                            {"band", widths.band},
                            {"wide_band", widths.wide_band},
                            {"narrowed_per_task", widths.narrowed_per_task},
                            {"sweeps_per_task", 2 * widths.group},
                            {"delay", widths.delay},
                            {"slab", 5 * widths.tile / 2},
                            {"is_direct", 0},
                            {"is_doubled", 0}};
  };
  ShuffledExecutor executor(widths.tile, gpu);
  TieredGraph graph(plan.residency, executor);
  std::vector<Dense> results;
  results.reserve(operation->results.size());
  std::vector<Outlet> outlets;
  for (const ResultForm& form : operation->results) {
    Dense& result = results.emplace_back(form.shape.rows, form.shape.cols);
    const Inspect keep{[&result](TileView view) { result.copy_from(view); }};
    outlets.push_back({[&graph, keep](Tile done) { graph.submit(keep, done); }, false});
  }
  operation->submit(graph, outlets);
  graph.wait();
  return results;
}

/// Reads one of the public tridiagonal or bidiagonal matrices, and makes it dense by a reflector on each
/// side.
Dense read_public_matrix(const std::filesystem::path& path, bool is_symmetric) {
  std::ifstream file(path);
  const auto next = [&] {
    std::string word;
    file >> word;
    // Fortran may write an exponent with a D, and leaves the letter out before three digits.
    static const std::regex exponent("([0-9.])[dD]?([-+])");
    return std::strtod(std::regex_replace(word, exponent, "$1e$2").c_str(), nullptr);
  };
  const auto n = static_cast<Index>(next());
  Dense a(n, n);
  for (Index i = 0; i < n; ++i) {
    next();
    a(i, i) = next();
    if (const double coupling = next(); i + 1 < n)
      std::tie(a(i, i + 1), a(i + 1, i)) = std::pair{coupling, is_symmetric ? coupling : 0};
  }
  Dense u = random_matrix({n, 1}, DType::f64, 1);
  u = std::sqrt(2 / norm(apply(Op::adjoint, u) * u)) * u;
  a = a - u * (apply(Op::adjoint, u) * a);
  a = a - (a * u) * apply(Op::adjoint, u);
  return is_symmetric ? 0.5 * (a + apply(Op::adjoint, a)) : a;
}

class Stages : public ::testing::Test {
 protected:
  /// Checks A V = U Σ, where U = V for eigh, and that a run without vectors gives the same values.
  void check(const std::string& command, const Dense& a, DType dtype, const Widths& widths,
             Device& gpu = host::device()) {
    SCOPED_TRACE(fmt::format("{} {} n = {}, tile {}, group {}, bands {} and {}", command, name_of(dtype),
                             a.rows, widths.tile, widths.group, widths.wide_band, widths.band));
    Job job{.command = command, .inputs = {folder.save("a", a, dtype)}, .options = {{"with_vectors", true}}};
    const std::vector<Dense> found = results_of(job, widths, gpu);
    const Dense& u = found.at(1);
    const Dense& v = found.back();
    // Large matrices are checked on a few random columns, since the whole products would be slow.
    const Dense x = a.rows > 200 ? random_matrix({a.rows, 4}, dtype, 1) : identity(a.rows);
    EXPECT_LT(scaled(a * (v * x) - u * (diagonal_matrix(found[0]) * x), norm(a) * norm(x), a.rows, dtype),
              limit);
    for (const Dense* basis : {&u, &v})
      EXPECT_LT(scaled(apply(Op::adjoint, *basis) * (*basis * x) - x, norm(x), a.rows, dtype), limit);
    job.options.clear();
    EXPECT_LT(scaled(results_of(job, widths, gpu)[0] - found[0], norm(a), a.rows, dtype), 3);
  }

  Folder folder;
};

TEST_F(Stages, SeveralGpusShareNarrowAndWideBands) {
  int gpus = 1;
  for (const DType dtype : all_dtypes) {
    ++gpus;
    // A panel may lie within a tile, straddle two, or be wider than one.
    for (const Index wide : {0, 8, 16, 24}) {
      for (const Index n : {59, 60, 61, 97}) {
        const Widths widths{.tile = 20, .group = 8, .band = 4, .wide_band = wide, .gpus = gpus};
        check("eigh", random_hermitian(n, dtype, n), dtype, widths);
        check("svd", random_matrix({n, n}, dtype, n), dtype, widths);
      }
    }
  }
}

TEST_F(Stages, OrdersAroundTheWidths) {
  for (const DType dtype : all_dtypes) {
    for (const Index n : {31, 32, 33, 47}) {
      check("eigh", random_hermitian(n, dtype, n), dtype, {16, 8, 4, 8});
      check("eigh", random_hermitian(n, dtype, n), dtype, {16, 8, 4, 0, 8, 12});
      for (const Index wide : {0, 8}) check("svd", random_matrix({n, n}, dtype, n), dtype, {16, 8, 4, wide});
    }
  }
}

TEST_F(Stages, RandomOrdersAndWidths) {
  Dice pick(18);
  for (int round = 0; round < 20; ++round) {
    const DType dtype = all_dtypes.at(pick(0, 3));
    const Index group = Index{1} << pick(1, 3);
    const Index wide = group * pick(1, 4);
    const Widths widths{pick(2 * group, 3 * group + 8), group,
                        std::max<Index>(std::min(group, wide / 2) >> pick(0, 2), 1), wide,
                        group * pick(1, 4)};
    const Index n = pick(2 * wide, 2 * wide + 30);
    check("eigh", random_hermitian(n, dtype, pick.engine()), dtype, widths);
    check("svd", random_matrix({n, n}, dtype, pick.engine()), dtype, widths);
  }
}

// These deflate, or have singular values that are zero, equal or tiny.
TEST_F(Stages, StructuredMatrices) {
  constexpr Index n = 75;
  const auto matrix_of = [](auto entry) {
    Dense a(n, n);
    for (Index at = 0; at < n * n; ++at) a.values[at] = entry(at % n, at / n);
    return a;
  };
  const std::array matrices{
      Dense(n, n),
      identity(n),
      matrix_of([](Index, Index) { return 1.0; }),
      matrix_of([](Index i, Index j) { return i + j == n - 1 ? 1.0 : 0.0; }),
      matrix_of([](Index i, Index j) { return 1 / static_cast<double>(i + j + 1); }),
      matrix_of([](Index i, Index j) {
        return std::ldexp(static_cast<double>(std::min(i, j) + 1), -static_cast<int>(i + j));
      }),
      matrix_of([](Index i, Index j) {
        return i == j ? static_cast<double>(std::abs(i % 21 - 10)) : std::abs(i - j) == 1 ? 1e-3 : 0;
      })};
  for (const Dense& a : matrices) {
    for (const DType dtype : {DType::f32, DType::f64}) {
      for (const char* command : {"eigh", "svd"}) check(command, a, dtype, {20, 8, 2, 16});
    }
  }
}

TEST_F(Stages, PublicMatrices) {
  const char* const data = std::getenv("OUTCORE_TEST_DATA");
  if (data == nullptr)
    GTEST_SKIP() << "OUTCORE_TEST_DATA is unset: it names the folder of public test matrices";
  int matrices = 0;
  for (const bool is_symmetric : {true, false}) {
    const auto collection =
        std::filesystem::path(data) / (is_symmetric ? "stcollection" : "stcollection_bidiag");
    for (const auto& file : std::filesystem::directory_iterator(collection)) {
      if (file.path().extension() != ".dat") continue;
      SCOPED_TRACE(file.path().filename());
      const Dense a = read_public_matrix(file.path(), is_symmetric);
      const Index group =
          std::clamp<Index>(static_cast<Index>(std::bit_floor(a.values.size() / a.rows / 8)), 2, 128);
      const Index band = std::min<Index>(group / 2, 32);
      check(is_symmetric ? "eigh" : "svd", a, DType::f64, {3 * group, group, band, group});
      if (a.rows < 1000) check("svd", a, DType::f64, {3 * group, group, band, 0});
      if (a.rows < 1000 && is_symmetric)
        check("eigh", a, DType::f64, {3 * group, group, band, 0, group, 2 * group});
      ++matrices;
    }
  }
  EXPECT_EQ(matrices, 22);
}

TEST_F(Stages, TheCudaKernelsOnEmulatedThreads) {
  check("svd", random_matrix({18, 18}, DType::c64, 1), DType::c64, {16, 4, 2, 8}, emulated_gpu());
}

}  // namespace
}  // namespace outcore::test
