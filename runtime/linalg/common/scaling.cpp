#include "linalg/common/scaling.hpp"

#include <mutex>

#include "kernels/tile/largest.hpp"
#include "kernels/tile/patches.hpp"
#include "kernels/tile/scalar.hpp"
#include "kernels/tile/vectorized.hpp"
#include "linalg/common/elementwise_tasks.hpp"
#include "linalg/common/move_tasks.hpp"
#include "support/fail.hpp"

namespace outcore {
namespace {

/// Splits ±2ᵉ into two factors, since 2ᵉ itself may be out of range.
std::array<double, 2> split_power_of_two(int exponent, bool negates) {
  return {std::ldexp(negates ? -1.0 : 1.0, exponent / 2), std::ldexp(1.0, exponent - exponent / 2)};
}

template <class R>
OUTCORE_VECTORIZED void multiply_by_power_of_two(R* parts, Index count, int exponent, bool negates) {
  const auto factors = split_power_of_two(exponent, negates);
  const auto half = static_cast<R>(factors[0]);
  const auto rest = static_cast<R>(factors[1]);
#pragma omp simd
  for (Index i = 0; i < count; ++i) parts[i] = parts[i] * half * rest;
}

int exponent_of(TileView largest) {
  const double value = largest.at<double>(0, 0);
  return value == 0 ? 0 : std::ilogb(value);
}

/// Calls body(real numbers, count, column) for the part of each column that is stored.
template <class Body>
void for_each_stored_column(TileView a, Structure structure, Body body) {
  dispatch(a.dtype, [&]<class T>(T) {
    for (Index j = 0; j < a.cols; ++j) {
      const TileView column = a.columns(j, 1).from(structure == Structure::general ? 0 : a.first_col + j, 0);
      body(column.as<RealOf<T>>(), column.rows * (is_complex_v<T> ? 2 : 1), column);
    }
  });
}

/// Writes the two factors with which Device::scale divides by 2ᵉ.
struct FindScaleFactors {
  bool negates = false;

  static constexpr KernelTraits traits{.name = "scale", .placement = Placement::host};
  [[nodiscard]] Parameters parameters() const { return {negates}; }
  static auto access() { return std::array{Access::read, Access::write}; }
  void operator()(Device& /*device*/, TileView largest, TileView factors) const {
    std::ranges::copy(split_power_of_two(-exponent_of(largest), negates), factors.as<double>());
  }
};

struct ScaleByFactors {
  static constexpr KernelTraits traits{.name = "scale"};
  static auto access() { return std::array{Access::read, Access::update}; }
  void operator()(Device& device, TileView factors, TileView a) const { device.scale(factors, a); }
};

}  // namespace

void MeasureTile::operator()(Device& /*device*/, TileView a, TileView largest) const {
  std::mutex mutex;
  largest.at<double>(0, 0) = 0;
  for_each_part(a, structure, threads, [&](TileView part) {
    double result = 0;
    for_each_stored_column(part, structure, [&](const auto* /*parts*/, Index /*count*/, TileView column) {
      // An input is finite, but its reduction by a metric need not be.
      if (!all_finite(column)) {
        fail(ErrorKind::numerical, "the eigenvalues overflow {}. Scale the input{}", name_of(a.dtype),
             or_more_range(a.dtype));
      }
      result = std::max(result, largest_part_in(column));
    });
    const std::lock_guard lock(mutex);
    largest.at<double>(0, 0) = std::max(largest.at<double>(0, 0), result);
  });
  if (is_lenient && std::abs(exponent_of(largest)) <= 20) largest.at<double>(0, 0) = 1;
}

void ScaleTile::operator()(Device& /*device*/, TileView largest, TileView a) const {
  const int exponent = undo ? exponent_of(largest) : -exponent_of(largest);
  if (exponent == 0 && !negates) return;
  for_each_part(a, structure, threads, [&](TileView part) {
    for_each_stored_column(part, structure, [&](auto* parts, Index count, TileView /*column*/) {
      multiply_by_power_of_two(parts, count, exponent, negates);
    });
  });
}

void UnscaleValues::operator()(Device& /*device*/, TileView largest, TileView scaled, TileView values) const {
  const Range rows = rows_of(scaled).shifted(-first).within(rows_of(values));
  dispatch(scaled.dtype, [&]<class T>(T) {
    for (Index i = rows.first; i < rows.end; ++i) {
      const double value = std::real(scaled.at<T>(i + first - scaled.first_row, column));
      values.at<double>(i, 0) = std::ldexp(value, exponent_of(largest));
    }
  });
}

Tile measure(Graph& graph, const TiledMatrix& a, bool reloads, bool is_lenient) {
  const Tile largest = graph.zeros({1, 1}, DType::f64)(0, 0);
  const bool frees = reloads && a.tile_rows() * a.tile_cols() > 16;
  // Each tile has a result of its own, so that the tiles do not wait for each other.
  const TiledMatrix parts = graph.create_with_tiles({a.tile_rows(), a.tile_cols()}, DType::f64, {1, 1});
  graph.for_each_tile(a, [&](Tile tile) {
    graph.submit(MeasureTile{a.structure(), graph.sizing().task_threads, is_lenient}, tile,
                 parts(tile.i, tile.j));
    if (frees) graph.discard(tile);
    graph.submit(TakeLargestMagnitude{}, parts(tile.i, tile.j), largest);
    graph.discard(parts(tile.i, tile.j));
  });
  return largest;
}

TilePreparation scale_on_first_use(Graph& graph, Tile largest, bool negates) {
  const Tile factors = graph.create_tile({2, 1}, DType::f64);
  graph.submit(FindScaleFactors{negates}, largest, factors);
  return [&graph, factors](Tile tile) { graph.submit(ScaleByFactors{}, factors, tile); };
}

}  // namespace outcore
