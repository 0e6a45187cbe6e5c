#include "algorithms/eigh/shapes.hpp"

#include <bit>
#include <cmath>

#include "kernels/spectral/tridiagonal.hpp"
#include "kernels/spectral/two_sided.hpp"

namespace outcore {
namespace {

Index power_of_two_within(Index value) {
  return static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(std::max<Index>(value, 1))));
}

/// What the reduction to a band moves to and from a memory that holds `capacity` bytes: with each panel, the
/// part of the trailing triangle that does not fit.
double streamed_bytes(const EighShapes& shapes, Index band, Bytes capacity) {
  const auto n = static_cast<double>(shapes.order);
  const auto size = static_cast<double>(size_of(shapes.dtype));
  const double fits = std::min(n, std::sqrt(2 * static_cast<double>(capacity) / size));
  return size * ((n * n * n - fits * fits * fits) / 6 - fits * fits * (n - fits) / 2) /
         static_cast<double>(band);
}

/// A sweep starts two steps behind the one before it, and the steps share the processors.
double chase_seconds(const EighShapes& shapes, Index band) {
  const auto n = static_cast<double>(shapes.order);
  const auto b = static_cast<double>(band);
  // From an H100 and from a core at 5 GFLOP/s.
  const double step = shapes.room.on_gpu
                          ? 18e-6 * std::pow(b / 128, 1.75) * static_cast<double>(size_of(shapes.dtype)) / 8
                          : 12 * flop_weight(shapes.dtype) * b * b / 5e9;
  return step * (2 * n + n * n / (2 * b) / (shapes.room.on_gpu ? 132 : shapes.room.cores));
}

/// On a GPU, of the way back through the chase. The rates are an H100's.
double reflect_seconds(const EighShapes& shapes, Index band) {
  if (!shapes.with_vectors) return 0;
  return 2 * volume(shapes.order, shapes.order, shapes.wanted) /
         (shapes.reflects_in_blocks(band) ? 33e12 : 21e12);
}

/// A rough model of the seconds that depend on the band width: a wider band streams less, and takes longer to
/// chase.
double seconds_with(const EighShapes& shapes, Index band) {
  constexpr double link_bytes = 3.5e10;  // each way at once
  constexpr double disk_bytes = 7e8;     // written and read again
  const Room& room = shapes.room;
  return chase_seconds(shapes, band) +
         (room.on_gpu
              ? streamed_bytes(shapes, band, room.arithmetic) / link_bytes + reflect_seconds(shapes, band)
              : 0) +
         streamed_bytes(shapes, band, std::max(room.host, room.arithmetic)) / disk_bytes;
}

/// Where nothing streams. Twice the width makes the reduction's gemm faster, which gains O(n³), and costs the
/// chase O(n²). It pays sooner where it speeds up the way back too.
Index usual_band(const EighShapes& shapes) {
  if (!shapes.room.on_gpu) return shapes.order < 4096 ? 32 : 64;
  const bool gains_back =
      shapes.with_vectors && 2 * shapes.wanted >= shapes.order && shapes.reflects_in_blocks(128);
  return shapes.order < (gains_back ? 20480 : 32768) ? 64 : 128;
}

}  // namespace

EighShapes::EighShapes(const EighProblem& problem, const Room& given)
    : order(problem.order),
      dtype(problem.dtype),
      wanted(problem.indices.size()),
      with_vectors(problem.with_vectors),
      room(given),
      is_direct(order <= std::min(room.tile, largest_direct_order(room.on_gpu))),
      group(power_of_two_within(std::min({room.tile / 2, order / 2, room.on_gpu ? widest_band : 256}))),
      groups(ceil_div(order, group)),
      band(std::min(group, usual_band(*this))),
      sweeps(with_vectors ? group : (room.on_gpu ? Sweeps::most : 1024)),
      bisections(room.on_gpu ? Index{1} << 16 : 128) {
  const Bytes column = (groups + 1) * group * size_of(dtype);
  if (with_vectors) {
    // Each slab pays for a pass over all reflectors, so it takes all the room but what they stream through.
    const Index fits = room.arithmetic / column * 17 / 20;
    slab = even_step(wanted, std::max(fits, room.tile));
    const Index shared =
        std::max<Index>(ceil_div(slab, room.on_gpu ? 4 : room.cores), room.on_gpu ? 3072 : 64);
    const Index widest = std::min<Index>(room.tile * room.tile / group / 2, room.on_gpu ? 8192 : 1024);
    slab_tile = std::min(round_up(even_step(slab, std::clamp<Index>(widest, 1, shared)), 32),
                         std::max<Index>(widest, 1));
  }

  // The rest may grow only as far as the room allows; without room, they are what the plan must provide for.
  const Bytes allowed = std::min(room.arithmetic, room.host) / 3;
  while (band < group && seconds_with(*this, 2 * band) < seconds_with(*this, band)) {
    band *= 2;
    if (largest_task() <= allowed) continue;
    band /= 2;
    break;
  }
  // Each task fills and drains the pipeline of sweeps, which takes as long as n / 2b of them.
  while (with_vectors && 2 * sweeps <= std::min(8 * order / band, Sweeps::most) &&
         2 * sweeps * column <= allowed / 2) {
    sweeps *= 2;
  }
}

bool EighShapes::reflects_in_blocks(Index width) const {
  return room.on_gpu && room.revision >= Revision::reflects_in_blocks && gpu_reflects_in_blocks(dtype, width);
}

Index EighShapes::staying_tiles() const {
  const Index thin = order * (panel().cols + (2 + 2 * Sides::parts) * band);
  return (room.arithmetic / size_of(dtype) - thin) / room.tile / room.tile;
}

Bytes EighShapes::largest_task() const {
  const auto bytes = [](Shape shape, DType type) { return shape.rows * shape.cols * size_of(type); };
  const Index tile = std::min(room.tile, order);
  const Bytes spectra = 3 * bytes({order, 1}, DType::f64);
  if (is_direct)
    return spectra + bytes({order * order + eigh_workspace(order, with_vectors, room.on_gpu), 1}, dtype);

  const Bytes band_tile = bytes({2 * band, order}, dtype);
  const Bytes sides = bytes({tile, Sides::parts * band}, dtype);
  const Bytes square = bytes({tile, tile}, dtype);
  const Bytes beside_panel = bytes(PanelFactors::shape(band), dtype) + std::max({band_tile, sides, square});
  const Bytes tridiagonal = bytes(tridiagonal_shape(order), DType::f64);
  const Bytes for_values = std::max({bytes(panel(), dtype) + beside_panel, square + 2 * sides,
                                     band_tile + bytes({2, order}, dtype), tridiagonal + 2 * spectra});
  if (!with_vectors) return for_values;

  const Bytes nodes = tridiagonal + 2 * bytes(node_shape(order), DType::f64);
  const Bytes leaf = bytes(leaf_workspace_shape(group), DType::f64) + square;
  return std::max(
      {for_values, bytes(chased(), dtype) + std::max(band_tile, square), nodes + leaf, 3 * square});
}

double EighShapes::tiles() const {
  const auto sides = static_cast<double>(64 + 2 * tile_count(order, room.tile));
  if (is_direct || !with_vectors) return sides;
  return sides + volume(groups, groups + 4 * tile_count(wanted, std::min(room.tile, 8 * group)), 1);
}

double EighShapes::tasks() const {
  if (is_direct) return 1;
  const Index side = tile_count(order, room.tile);
  return volume(ceil_div(order, band), side, side) / 3 +
         (with_vectors ? volume(groups, groups, tile_count(wanted, room.tile)) : 0);
}

}  // namespace outcore
