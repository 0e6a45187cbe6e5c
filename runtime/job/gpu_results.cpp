#include "job/gpu_results.hpp"

#include "kernels/portable/formula.hpp"

namespace outcore {
namespace {

TileView at_origin(TileView tile) {
  tile.first_row = tile.first_col = 0;
  return tile;
}

/// The second operand of these two kernels only stands for the berth.
struct SaveInBerth {
  GpuArray berth;

  static constexpr KernelTraits traits{.name = "park", .acts_outside = true};
  static auto access() { return std::array{Access::read, Access::update}; }
  void operator()(Device& device, TileView tile, TileView /*berth*/) const {
    device.export_tile({at_origin(tile), berth});
  }
};

struct RestoreFromBerth {
  GpuArray berth;

  static constexpr KernelTraits traits{.name = "unpark", .acts_outside = true};
  static auto access() { return std::array{Access::write, Access::update}; }
  void operator()(Device& device, TileView tile, TileView /*berth*/) const {
    device.evaluate({.formula = {{{.op = Operator::array, .array = berth}}, 1, is_complex(tile.dtype)},
                     .target = at_origin(tile),
                     .allows_non_finite = true});
  }
};

}  // namespace

void StoreOnGpu::operator()(Device& device, TileView tile) const {
  TileExport job{.tile = tile,
                 .target = target,
                 .structure = structure,
                 .as_adjoint = as_adjoint,
                 .checks_range = range != nullptr,
                 .looks_for_digits = range && is_main_result && !range->has_digits,
                 .findings = &device.findings()};
  if (job.checks_range || target.data != nullptr) device.export_tile(job);
  if (target.data == nullptr || structure == Structure::general || target.packed != Structure::general ||
      !fills_other_triangle)
    return;
  device.export_tile({tile, target, structure, !as_adjoint, structure == Structure::triangular});
}

void StoreOnGpu::conclude(const Findings& findings) const {
  if (!range) return;
  if (is_main_result && findings.has_digits != 0) range->has_digits = true;
  if (const std::uint64_t place = findings.overflow; place != 0)
    refuse_overflow(dtype, static_cast<Index>((place - 1) >> 32U),
                    static_cast<Index>((place - 1) & 0xffffffffU));
}

std::optional<SpareTriangle> SpareTriangle::of(const Source& buffer) {
  const std::optional<GpuArray> array = buffer.gpu_array();
  const DType dtype = buffer.info().dtype;
  if (!array || array->packed != Structure::general ||
      std::min(array->row_stride, array->col_stride) != size_of(dtype))
    return std::nullopt;
  return SpareTriangle{*array, buffer.info().shape.rows, dtype};
}

GpuArray SpareTriangle::mirror_of(Index row, Index col) const {
  GpuArray mirror = array.transposed();
  mirror.data = mirror.address(row, col);
  return mirror;
}

Annex SpareTriangle::annex(Index tile) const {
  Annex annex{dtype};
  for (Index row = tile; row < order; row += tile) {
    for (Index col = 0; col < row; col += tile) {
      const Shape shape{std::min(tile, order - row), tile};
      GpuArray berth = mirror_of(row, col);
      // A square berth can take the tile in the order of its own memory.
      if (shape.rows == tile && berth.col_stride < berth.row_stride) berth = berth.transposed();
      annex.berths.push_back({shape, erase(SaveInBerth{berth}), erase(RestoreFromBerth{berth})});
    }
  }
  return annex;
}

void SpareTriangle::mirror_lower_triangle(Index tile, WarmStart& warm) const {
  cuda::select(array.gpu);
  cuda::GpuDevice& device = *warm.devices.at(array.gpu).device;
  device.use(nullptr, {}, false);
  // A buffer that is stored by rows is its transpose, stored by columns.
  const bool by_rows = array.col_stride < array.row_stride;
  const GpuArray stored = by_rows ? array.transposed() : array;
  const TileView whole{stored.data, dtype, order, order, stored.col_stride / size_of(dtype)};
  for (Index row = tile; row < order; row += tile) {
    const Index rows = std::min(tile, order - row);
    device.export_tile({.tile = by_rows ? whole.block(0, row, {row, rows}) : whole.block(row, 0, {rows, row}),
                        .target = stored,
                        .as_adjoint = true});
  }
  cuda::synchronize(nullptr);
}

GpuSpace space_on_gpu(int gpu) {
  const auto fetch = [gpu](const std::byte* source, Bytes pitch, TileView target) {
    const Bytes size = size_of(target.dtype);
    cuda::select(gpu);
    cuda::copy_runs(cuda::Direction::to_host, target.data, target.ld * size, source, pitch,
                    target.rows * size, target.cols);
  };
  return {gpu, std::bind_front(cuda::allocate, gpu), fetch};
}

}  // namespace outcore
