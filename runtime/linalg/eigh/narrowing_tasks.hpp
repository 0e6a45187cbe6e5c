#pragma once

#include "linalg/eigh/step_models.hpp"

// A band of width B has its entry (i, j) at (B + i − j, j) of its tile. That leaves room for B diagonals
// above the band and B below it, so each block that a bulge fills is an ordinary block in memory.

namespace outcore {

/// Copies a square tile of the band's width to its place in the band.
struct PlaceBlock {
  static constexpr KernelTraits traits{.name = "place"};
  static auto access() { return std::array{Access::read, Access::update}; }
  void operator()(Device& device, TileView block, TileView band) const;
};

/// This is bulge chasing by blocks. The sweep at column c, a multiple of b, factors the b columns before c by
/// QR, and chases the bulge down the band in steps of B rows. Sweeps follow each other two steps apart, so
/// the steps that can run at once lie at equal distances, and form a batch.
///
/// Unless `left` is empty, its columns from c − columns.first on get the sweep's B × b matrices V, one below
/// the other. `right` gets those that act on the columns of a band that is not Hermitian.
struct NarrowBand {
  /// One more row makes the columns of the matrix a round number of entries apart, and zeros fill the last
  /// step.
  static Shape band_shape(Index n, Index wide) { return {3 * wide + 1, n + wide}; }
  static Shape work_shape(Index n, Index wide, Index b) { return {wide + b, 4 * b * (n / (2 * wide) + 1)}; }
  /// Cores start threads anew for each batch, which only a product of about a millisecond pays for.
  static bool is_worth_threads(Index wide, Index b) { return volume(wide, wide, b) >= 1.5e7; }

  Range columns;
  Index b = 1;
  bool is_hermitian = true;
  int threads = 1;

  static constexpr KernelTraits traits{.name = "narrow", .runs_long = true};
  [[nodiscard]] Parameters parameters() const { return {columns.first, columns.end, b, is_hermitian}; }
  static auto access() { return std::array{Access::update, Access::write, Access::write, Access::write}; }
  [[nodiscard]] double flops(TileView band, TileView /*work*/, TileView /*left*/, TileView /*right*/) const {
    return (is_hermitian ? 14 : 16) *
           volume(columns.size(), band.cols - (columns.first + columns.end) / 2, band.rows / 3);
  }
  [[nodiscard]] double seconds(const DeviceProfile& gpu, TileView band, TileView work, TileView left,
                               TileView right) const {
    const Index wide = band.rows / 3;
    const Index rounds =
        (2 * columns.size() / b + (band.cols - columns.first) / wide) * (is_hermitian ? 1 : 2);
    return static_cast<double>(rounds) * narrowing_round_seconds(gpu, wide, b, band.dtype) +
           product_seconds(gpu, flops(band, work, left, right), band.dtype) *
               (1 + gpu.half_rate_width / static_cast<double>(b));
  }
  void operator()(Device& device, TileView band, TileView work, TileView left, TileView right) const;
};

/// v ← the matrices V of width b that NarrowBand has left side by side from this row and column on, each
/// moved down to the diagonal.
struct FormParallelogram {
  Index row = 0;
  Index col = 0;
  Index b = 1;

  static constexpr KernelTraits traits{.name = "form block"};
  [[nodiscard]] Parameters parameters() const { return {row, col, b}; }
  static auto access() { return std::array{Access::read, Access::write}; }
  void operator()(Device& device, TileView swept, TileView v) const;
};

}  // namespace outcore
