#pragma once

#include <algorithm>

#include "support/sizes.hpp"

namespace outcore {

/// The HDF5 library takes several KiB for each chunk of a read, and Zarr and Dask make a task of each.
inline constexpr Index most_chunks_per_read = 1024;

/// A block of about `entries` entries, with runs as long as can be. It holds whole chunks, so that each is
/// unpacked once, unless they are `divisible`.
inline Shape block_for(Shape whole, Shape chunk, Index entries, bool divisible) {
  chunk = {std::clamp<Index>(chunk.rows, 1, whole.rows), std::clamp<Index>(chunk.cols, 1, whole.cols)};
  if (divisible && chunk.rows * chunk.cols > entries) {
    const Index rows = std::min(chunk.rows, entries);
    return {rows, entries / rows};
  }
  const Index chunks = std::clamp<Index>(entries / (chunk.rows * chunk.cols), 1, most_chunks_per_read);
  const Index along = std::min(chunks, ceil_div(whole.rows, chunk.rows));
  return {std::min(along * chunk.rows, whole.rows), std::min(chunks / along * chunk.cols, whole.cols)};
}

}  // namespace outcore
