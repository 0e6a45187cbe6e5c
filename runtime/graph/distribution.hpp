#pragma once

#include <algorithm>
#include <vector>

#include "graph/tiled_matrix.hpp"

namespace outcore {

/// Ranks as rows and columns, over which tiles are dealt block-cyclically.
struct Grid {
  int rows = 1;
  int cols = 1;

  /// The squarest: a rank receives about 1/rows + 1/cols of a matrix.
  static Grid of(int ranks) {
    Grid grid{1, ranks};
    for (int height = 2; height * height <= ranks; ++height) {
      if (ranks % height == 0) grid = {height, ranks / height};
    }
    return grid;
  }

  [[nodiscard]] int size() const { return rows * cols; }
  [[nodiscard]] int rank_at(Index i, Index j) const { return static_cast<int>(i % rows * cols + j % cols); }
};

/// Returns even_step(count, most), rounded up to whole cycles of turns where that is allowed.
inline Index even_step_in_cycles(Index count, Index most, Index cycle) {
  return std::min(round_up(even_step(count, most), cycle), std::max<Index>(most, 1));
}

/// Says where a tile lives, among the ranks and among each rank's GPUs alike. A place is one GPU of one rank,
/// or a rank that has no GPU. Place p belongs to rank p modulo the number of ranks.
class Distribution {
 public:
  static constexpr int heaviest = 8;

  /// Each GPU of a rank gets tiles in proportion to its weight, which is from 1 to `heaviest`.
  explicit Distribution(Grid grid = {}, std::vector<int> weights = {})
      : grid_(grid), weights_(weights.empty() ? std::vector{1} : std::move(weights)) {
    const int rounds = std::ranges::max(weights_);
    for (int round = 0; round < rounds; ++round) {
      for (int gpu = 0; gpu < gpus(); ++gpu) {
        if (round * weights_[gpu] % rounds < weights_[gpu]) gpu_turns_.push_back(gpu);
      }
    }
  }

  [[nodiscard]] Grid grid() const { return grid_; }
  [[nodiscard]] const std::vector<int>& weights() const { return weights_; }
  [[nodiscard]] int places() const { return grid_.size() * gpus(); }
  [[nodiscard]] int rank_of(int place) const { return place % grid_.size(); }
  [[nodiscard]] int gpu_of(int place) const { return place / grid_.size(); }

  /// All places together hold this many times as much as the fullest.
  [[nodiscard]] double breadth() const {
    return static_cast<double>(grid_.size() * std::ssize(gpu_turns_)) / std::ranges::max(weights_);
  }

  /// Returns how many successive turns give no place more than `each`. They start at a multiple of places().
  [[nodiscard]] Index turns_within(Index each) const {
    if (std::ssize(gpu_turns_) == gpus()) return each * places();
    return std::max(each, static_cast<Index>(static_cast<double>(each - 3) * breadth()));
  }

  /// Place p has turn p. The turns then go back and forth, which evens out work that grows from turn to turn.
  [[nodiscard]] int place_in_turn(Index turn) const {
    const Index count = grid_.size() * std::ssize(gpu_turns_);
    const Index step = turn / count % 2 == 0 ? turn % count : count - 1 - turn % count;
    return static_cast<int>(step % grid_.size()) + grid_.size() * gpu_turns_[step / grid_.size()];
  }

  /// A rank's GPUs take its rows of tiles in turn, so each holds its share of every block of a loop nest.
  [[nodiscard]] int home_of(Tile tile) const {
    const MatrixLayout& matrix = *tile.matrix;
    if (const auto& pin = matrix.pin)
      return place_in_turn(pin->turn + (pin->by_rows ? tile.i : tile.j) / pin->run);
    if (matrix.has_one_tile_row()) return place_in_turn(tile.j);
    if (matrix.has_one_tile_column())
      return place_at(grid_.rank_at(tile.i, tile.i / grid_.rows), tile.i / grid_.size());
    const Index row = tile.i / grid_.rows;
    return place_at(grid_.rank_at(tile.i, tile.j),
                    matrix.is_spread ? spread_turn(row, tile.j / grid_.cols) : row);
  }

 private:
  [[nodiscard]] int gpus() const { return static_cast<int>(weights_.size()); }
  /// The first GPU also factors the panels, so it passes a thirteenth of its tiles on to the others.
  [[nodiscard]] Index spread_turn(Index i, Index j) const {
    const Index turns = std::ssize(gpu_turns_);
    const bool is_passed_on = turns > 1 && (i + j) % turns == 0 && (i / turns + j) % 13 == 0;
    return i + j + (is_passed_on ? 1 + i % (turns - 1) : 0);
  }
  [[nodiscard]] int place_at(int rank, Index gpu_turn) const {
    return rank + grid_.size() * gpu_turns_[gpu_turn % std::ssize(gpu_turns_)];
  }

  Grid grid_;
  std::vector<int> weights_;
  std::vector<int> gpu_turns_;
};

}  // namespace outcore
