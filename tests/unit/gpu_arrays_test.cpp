// The kernels that reach a GPU's memory outside the tiles, on emulated threads.

#include "io/lazy/algebra.hpp"
#include "io/lazy/derivation.hpp"
#include "tests/emulated_gpu/device.hpp"
#include "tests/unit/fixtures.hpp"

namespace outcore::test {
namespace {

/// A matrix that is stored by rows, in memory that the emulated GPU takes for its own.
class ByRows final : public Source {
 public:
  ByRows(std::vector<Scalar>& entries, Shape shape)
      : array{reinterpret_cast<std::byte*>(entries.data()), 16 * shape.cols, 16, 0, ElementType::c128},
        info_{.name = "a", .shape = shape, .dtype = DType::c128} {}

  [[nodiscard]] const SourceInfo& info() const override { return info_; }
  [[nodiscard]] std::optional<GpuArray> gpu_array() const override { return array; }
  void read(TileView /*block*/) const override { FAIL() << "the host read it"; }

  GpuArray array;

 private:
  SourceInfo info_;
};

TEST(GpuArrays, AnExpressionGoesToATileAndItsAdjointComesBack) {
  constexpr Shape shape{70, 37};
  std::vector<Scalar> entries(shape.rows * shape.cols);
  for (Index at = 0; at < std::ssize(entries); ++at) entries[at] = {static_cast<double>(at), 1};
  const Input input(
      lazy::combine(Operator::divide, std::make_shared<ByRows>(entries, shape), lazy::scalar({0, 2})),
      {DType::c128});
  const MatrixLayout matrix{0, shape, DType::c128, shape};
  const auto derivation = derivation_for(input, matrix, {MiB, 0});
  ASSERT_NE(derivation, nullptr);

  Device& gpu = emulated_gpu();
  gpu.findings() = {};
  std::vector<Scalar> memory(entries.size());
  std::vector<Scalar> adjoint(entries.size());
  const std::array tiles{TileView::packed(memory.data(), DType::c128, shape)};
  derivation->run(gpu, tiles);
  const TileExport job{.tile = tiles[0],
                       .target = ByRows(adjoint, {shape.cols, shape.rows}).array,
                       .as_adjoint = true,
                       .checks_range = true,
                       .looks_for_digits = true,
                       .findings = &gpu.findings()};
  gpu.export_tile(job);
  for (Index at = 0; at < std::ssize(entries); ++at)
    ASSERT_EQ(adjoint[at % shape.cols * shape.rows + at / shape.cols],
              Scalar(0.5, static_cast<double>(at) / 2))
        << at;
  EXPECT_EQ(gpu.findings().has_digits, 1);
  EXPECT_EQ(gpu.findings().overflow, 0);
  EXPECT_NO_THROW(derivation->conclude(gpu.findings()));

  entries[69 * shape.cols + 36] = INFINITY;
  derivation->run(gpu, tiles);
  EXPECT_THROW(derivation->conclude(gpu.findings()), Error);
  gpu.export_tile(job);
  EXPECT_EQ(gpu.findings().overflow, 1 + (std::uint64_t{69} << 32U) + 36);
}

}  // namespace
}  // namespace outcore::test
