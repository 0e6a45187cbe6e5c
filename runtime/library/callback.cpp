#include "library/sources.hpp"

#include <cmath>
#include <vector>

#include "io/limits.hpp"
#include "io/stored_type.hpp"
#include "job/process_lock.hpp"

namespace outcore {
namespace {

class Callback final : public Source {
 public:
  Callback(DType dtype, Recipe recipe, std::function<void(const Region<>&)> fill)
      : type_(StoredType::of(dtype)), fill_(std::move(fill)) {
    if (is_half(dtype)) fail(ErrorKind::usage, "a callback fills f32, f64, c64 or c128");
    const auto [rows, cols] = recipe.shape;
    if (rows < 0 || cols < 0 || (recipe.is_vector && cols != 1) || (recipe.is_hermitian && rows != cols)) {
      fail(ErrorKind::usage, "{} cannot be {} x {}{}{}", recipe.name, rows, cols,
           recipe.is_vector ? " and a vector" : "", recipe.is_hermitian ? " and Hermitian" : "");
    }
    if (!fill_) fail(ErrorKind::usage, "{} has no callback", recipe.name);
    check_size_limits(recipe.name, recipe.shape);
    info_ = {.name = std::move(recipe.name),
             .format = "callback",
             .shape = recipe.shape,
             .is_vector = recipe.is_vector,
             .stored_type = type_.name(),
             .dtype = dtype,
             .epsilon = type_.epsilon(),
             .bytes = rows * cols * type_.size,
             .least_runs = 256,
             .is_hermitian = recipe.is_hermitian};
  }

  [[nodiscard]] const SourceInfo& info() const override { return info_; }

  void read(TileView block) const override {
    if (block.empty()) return;
    if (block.dtype == info_.dtype) return fill(block);
    const auto side = static_cast<Index>(std::sqrt(staging_limit / type_.size));
    std::vector<std::byte> staging(std::min(side, block.rows) * std::min(side, block.cols) * type_.size);
    for (Index j = 0; j < block.cols; j += side) {
      for (Index i = 0; i < block.rows; i += side) {
        const TileView part =
            block.block(i, j, {std::min(side, block.rows - i), std::min(side, block.cols - j)});
        const TileView given = TileView::packed(staging.data(), info_.dtype, {part.rows, part.cols},
                                                part.first_row, part.first_col);
        fill(given);
        for (Index run = 0; run < part.cols; ++run)
          type_.decode(given.columns(run, 1).data, type_.size, part.rows, part.dtype,
                       part.columns(run, 1).data);
      }
    }
  }

 private:
  void fill(TileView block) const {
    const InsideCallback inside;
    fill_({block.data, block.first_row, block.first_col, block.rows, block.cols, block.ld});
  }

  StoredType type_;
  std::function<void(const Region<>&)> fill_;
  SourceInfo info_;
};

}  // namespace

std::shared_ptr<const Source> callback_source(DType dtype, Recipe recipe,
                                              std::function<void(const Region<>&)> fill) {
  const Shape chunk = recipe.chunk;
  if (chunk != Shape{} && (chunk.rows < 1 || chunk.cols < 1))
    fail(ErrorKind::usage, "{} cannot have chunks of {} x {}", recipe.name, chunk.rows, chunk.cols);
  const auto source = std::make_shared<const Callback>(dtype, std::move(recipe), std::move(fill));
  return chunk == Shape{} ? source : copy_by_chunks(source, chunk);
}

}  // namespace outcore
