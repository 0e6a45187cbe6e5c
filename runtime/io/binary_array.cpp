#include "io/binary_array.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace outcore {
namespace {

/// Describes a block as runs of entries that are contiguous both in the file and in memory.
struct Runs {
  Runs(const BinaryArray& array, TileView block)
      : joined(block.rows == array.rows && block.ld == block.rows && array.growth == 0),
        count(block.empty() ? 0 : (joined ? 1 : block.cols)),
        length(joined ? block.rows * block.cols : block.rows),
        memory_stride(block.ld * size_of(block.dtype)) {}

  bool joined;
  Index count;
  Index length;
  Bytes memory_stride;
};

/// Short reads, one at a time, would leave a disk idle. So ask for all remaining runs at once, each widened
/// to take in the neighbouring tiles, which are needed next.
void prefetch_runs(const File& file, const BinaryArray& array, TileView block, Index from) {
  constexpr Bytes grain = 128 * KiB;
  Bytes covered = 0;
  for (Index run = from; run < block.cols; ++run) {
    const Bytes start = array.position(block.first_row, block.first_col + run);
    const Bytes begin = std::max(covered, start / grain * grain);
    covered = round_up(start + block.rows * array.type.size, grain);
    if (covered > begin) file.prefetch(begin, covered - begin);
  }
}

}  // namespace

void BinaryArray::read(const File& file, TileView block) const {
  const Runs runs(*this, block);
  const bool as_stored = type == StoredType::of(block.dtype);
  const Index piece = as_stored ? runs.length : std::min<Index>(runs.length, 64 * KiB / type.size);
  std::vector<std::byte> raw(as_stored ? 0 : piece * type.size);
  bool prefetched = runs.count == 1;

  for (Index run = 0; run < runs.count; ++run) {
    for (Index done = 0; done < runs.length; done += piece) {
      const Index count = std::min(piece, runs.length - done);
      const Bytes start = position(block.first_row + done, block.first_col + run);
      std::byte* const target = block.data + run * runs.memory_stride + done * size_of(block.dtype);
      std::byte* const landing = as_stored ? target : raw.data();
      if (prefetched || !file.read_cached(start, landing, count * type.size)) {
        if (!std::exchange(prefetched, true)) prefetch_runs(file, *this, block, run);
        file.read(start, landing, count * type.size);
      }
      if (!as_stored) type.decode(landing, type.size, count, block.dtype, target);
    }
  }
}

void BinaryArray::write(const File& file, TileView block) const {
  const Runs runs(*this, block);
  for (Index run = 0; run < runs.count; ++run) {
    file.write(position(block.first_row, block.first_col + run), block.data + run * runs.memory_stride,
               runs.length * type.size);
  }
}

}  // namespace outcore
