#include "io/rounded_load.hpp"

#include "io/magnitudes.hpp"

#include <cmath>

namespace outcore {
namespace {

/// Blocks are long in the direction of the source's runs, unless they must be square on the diagonal.
Shape block_shape(const Input& input, TileView tile) {
  const Reading& reading = input.reading();
  const Index entries =
      std::max<Index>(std::min(staging_limit, 4 * tile.rows * tile.cols) / size_of(reading.dtype), 1);
  if (reading.structure != Structure::general || reading.jitter != 0) {
    const auto side = static_cast<Index>(std::sqrt(entries));
    return {side, side};
  }
  const Op order = input.info().row_major ? Op::transpose : Op::none;
  const Shape whole = apply(order, {tile.rows, tile.cols});
  const Index run = std::clamp<Index>(entries / std::min(whole.cols, input.info().least_runs), 1, whole.rows);
  return apply(order, {run, entries / run});
}

}  // namespace

void RoundedLoad::operator()(Device& /*device*/, TileView tile) const {
  if (tile.empty()) return;
  const DType wide = input->reading().dtype;
  const bool lower_only = input->reading().structure != Structure::general && tile.on_diagonal();
  const Shape step = block_shape(*input, tile);
  const auto staging = std::make_unique_for_overwrite<std::byte[]>(step.rows * step.cols * size_of(wide));
  if (lower_only) std::fill_n(tile.data, tile.bytes(), std::byte{});
  for (Index j = 0; j < tile.cols; j += step.cols) {
    for (Index i = lower_only ? j : 0; i < tile.rows; i += step.rows) {
      const Shape shape{std::min(step.rows, tile.rows - i), std::min(step.cols, tile.cols - j)};
      const TileView part = tile.block(i, j, shape);
      const TileView block = TileView::packed(staging.get(), wide, shape, part.first_row, part.first_col);
      input->load(block);
      scale_block(block, scales->rows, scales->cols);
      round_block(block, math, part);
      if (undoes_scaling) scale_block(part, scales->rows, scales->cols, -1);
    }
  }
}

Scales::Exponents row_scales(const Input& input, Op op, int top, const PassContext& pass,
                             const Scales& so_far) {
  Scales::Exponents exponents = row_exponents(input, op, pass, so_far);
  for (std::int16_t& exponent : exponents)
    exponent = static_cast<std::int16_t>(exponent == exponent_of_zero ? 0 : top - exponent);
  return exponents;
}

Scales::Exponents diagonal_scales(const Input& input, const PassContext& pass) {
  std::ignore = input.mean_diagonal(pass.threads);  // This reads the diagonal once, in parallel.
  Scales::Exponents exponents(input.info().shape.rows);
  for (Index i = 0; i < std::ssize(exponents); ++i) {
    const double entry = input.diagonal(i) + input.reading().jitter;
    if (entry > 0 && std::isfinite(entry)) exponents[i] = static_cast<std::int16_t>(-std::ilogb(entry) / 2);
  }
  return exponents;
}

}  // namespace outcore
