#pragma once

#include <unordered_map>

#include "graph/distribution.hpp"
#include "graph/task.hpp"

namespace outcore {

/// Chooses the place of each task, so that the large tiles stay where they are and the small ones travel.
class Placer {
 public:
  explicit Placer(Distribution distribution) : distribution_(std::move(distribution)) {}

  [[nodiscard]] const Distribution& distribution() const { return distribution_; }
  int home_of(Tile tile);
  /// Chooses a place, which then holds the tiles that the task writes.
  int place(const Task& task);
  void forget(Tile tile) { strays_.erase(tile); }

 private:
  int choose(const Task& task);

  Distribution distribution_;
  std::unordered_map<Tile, int, TileHash> strays_;  // These tiles were last written away from their homes.
  std::unordered_map<int, Index> first_turns_;      // A matrix of one tile row starts at this turn.
  std::unordered_map<Bytes, Index> turns_;          // This many such tiles of each size have been dealt out.
};

}  // namespace outcore
