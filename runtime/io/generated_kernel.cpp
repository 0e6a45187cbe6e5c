#include "io/generated.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "kernels/tile/random.hpp"
#include "kernels/tile/scalar.hpp"

namespace outcore {
namespace {

constexpr Index dimensions = 8;
constexpr double length_scale = 0.7;
constexpr double ridge = 1e-3;

/// Point i is row i of a random field, which is uniform on [−1, 1) and so has twice the cube's side.
class MaternKernel final : public Source {
 public:
  MaternKernel(SourceInfo info, std::uint64_t seed) : info_(std::move(info)), points_(2 * seed) {}

  [[nodiscard]] const SourceInfo& info() const override { return info_; }

  void read(TileView block) const override {
    for (Index i = 0; i < block.rows; i += longest_run)
      read_rows(block.block(i, 0, {std::min(longest_run, block.rows - i), block.cols}));
  }

 private:
  static constexpr Index longest_run = 256;
  using Run = std::array<double, longest_run>;

  void read_rows(TileView block) const {
    std::array<Run, dimensions> coordinates{};
    for (Index d = 0; d < dimensions; ++d)
      points_.read_down(block.first_row, d, std::span(coordinates[d].data(), block.rows));

    for (Index j = 0; j < block.cols; ++j) {
      std::array<double, dimensions> point{};
      points_.read_across(block.first_col + j, 0, point);
      Run squares{};
      for (Index d = 0; d < dimensions; ++d) {
        for (Index i = 0; i < block.rows; ++i)
          squares[i] += (coordinates[d][i] - point[d]) * (coordinates[d][i] - point[d]);
      }
      dispatch(block.dtype, [&]<class T>(T) {
        for (Index i = 0; i < block.rows; ++i) {
          const double s = std::numbers::sqrt3 / (2 * length_scale) * std::sqrt(squares[i]);
          const bool on_diagonal = block.first_row + i == block.first_col + j;
          block.at<T>(i, j) = scalar_cast<T>((1 + s) * std::exp(-s) + (on_diagonal ? ridge : 0));
        }
      });
    }
  }

  SourceInfo info_;
  RandomField points_;
};

}  // namespace

std::shared_ptr<const Source> generate_kernel(SourceInfo info, std::uint64_t seed) {
  return std::make_shared<MaternKernel>(std::move(info), seed);
}

}  // namespace outcore
