#pragma once

#include <algorithm>
#include <memory>

#include "kernels/kernel.hpp"
#include "support/parallel.hpp"
#include "support/sizes.hpp"

// Files are often row-major and tiles are column-major. A patch is a piece of a tile, small enough for the
// cache, laid out as the file has it.

namespace outcore {

/// Calls body(part, patch) for parts that cover `tile`. `patch` is a staging buffer that stands for the part,
/// or if `transposed` for its transpose.
template <class Body>
void for_each_patch(TileView tile, bool transposed, Index least_runs, Body body) {
  if (tile.empty()) return;
  const Shape whole = apply(transposed ? Op::transpose : Op::none, {tile.rows, tile.cols});
  const Index capacity = staging_limit / size_of(tile.dtype);
  const Index length = std::min(whole.rows, capacity / std::min(whole.cols, least_runs));
  const Index runs = std::min(whole.cols, capacity / length);
  const auto staging = std::make_unique_for_overwrite<std::byte[]>(length * runs * size_of(tile.dtype));

  for (Index run = 0; run < whole.cols; run += runs) {
    for (Index start = 0; start < whole.rows; start += length) {
      const Shape shape{std::min(length, whole.rows - start), std::min(runs, whole.cols - run)};
      if (transposed) {
        const TileView part = tile.block(run, start, {shape.cols, shape.rows});
        body(part, TileView::packed(staging.get(), tile.dtype, shape, part.first_col, part.first_row));
      } else {
        const TileView part = tile.block(start, run, shape);
        body(part, TileView::packed(staging.get(), tile.dtype, shape, part.first_row, part.first_col));
      }
    }
  }
}

/// Long runs make few system calls, and 16 of them fill whole cache lines when transposed.
template <class Body>
void for_each_patch(TileView tile, bool transposed, Body body) {
  for_each_patch(tile, transposed, 16, body);
}

/// Calls body(part) on up to `threads` threads, for parts that cover what the tile stores. Each is a tile in
/// its own right: on the diagonal, or wholly below it.
template <class Body>
void for_each_part(TileView tile, Structure structure, int threads, Body body) {
  constexpr Bytes worth_a_thread = MiB;
  threads = static_cast<int>(std::min<Index>(threads, tile.bytes() / worth_a_thread));
  if (threads <= 1) return body(tile);
  constexpr Index side = 256;
  const Index across = ceil_div(tile.cols, side);
  parallel_for(ceil_div(tile.rows, side) * across, threads, [&](Index index) {
    const Index row = index / across * side;
    const Index col = index % across * side;
    if (structure != Structure::general && tile.on_diagonal() && row < col) return;
    body(tile.block(row, col, {std::min(side, tile.rows - row), std::min(side, tile.cols - col)}));
  });
}

/// Calls body(part(i, j), patch(j, i), i, j) for each element, in an order that suits both layouts.
/// Inlined into a large caller, the loop loses its registers and runs at half the speed.
template <class T, class Body>
[[gnu::noinline]] void zip_transposed(TileView part, TileView patch, Body body) {
  // Columns a power of two apart share a cache set, which holds about this many lines.
  constexpr Index side = 8;
  for (Index j0 = 0; j0 < part.cols; j0 += 2 * side) {
    for (Index i0 = 0; i0 < part.rows; i0 += side) {
      for (Index j = j0; j < std::min(j0 + 2 * side, part.cols); ++j) {
        for (Index i = i0; i < std::min(i0 + side, part.rows); ++i)
          body(part.at<T>(i, j), patch.at<T>(j, i), i, j);
      }
    }
  }
}

/// Returns the same memory as a view of the tile's mirror image across the diagonal.
inline TileView mirrored_place(TileView tile) {
  std::swap(tile.rows, tile.cols);
  std::swap(tile.first_row, tile.first_col);
  return tile;
}

/// Transposes a square block in place, a strip at a time.
template <class T>
void transpose_square(TileView a) {
  constexpr Index strip = 64;
  for (Index first = 0; first < a.rows; first += strip) {
    const Index rest = a.rows - first;
    const Index width = std::min(strip, rest);
    zip_transposed<T>(a.block(first, first, {rest, width}), a.block(first, first, {width, rest}),
                      [](T& below, T& above, Index i, Index j) {
                        if (i > j) std::swap(below, above);
                      });
  }
}

}  // namespace outcore
