#pragma once

#include <cstdint>
#include <span>

#include "kernels/tile/tile_view.hpp"

namespace outcore {

/// An endless matrix of numbers uniform on [−1, 1), each a function of (seed, row, column) alone.
/// Rows and columns are below 2³².
class RandomField {
 public:
  explicit RandomField(std::uint64_t seed);

  /// The entries from (row, col) on, down that column or along that row.
  void read_down(Index row, Index col, std::span<double> values) const;
  void read_down(Index row, Index col, std::span<float> values) const;
  void read_across(Index row, Index col, std::span<double> values) const;

  [[nodiscard]] std::uint64_t key() const { return key_; }

 private:
  std::uint64_t key_;
};

/// A hash of each nonzero entry and its place, summed: the same for a matrix however it is cut into blocks.
std::uint64_t digest_of(TileView block);

}  // namespace outcore
