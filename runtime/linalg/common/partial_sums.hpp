#pragma once

#include "graph/graph.hpp"

namespace outcore {

/// Sums to which the tasks of many places add. Each place keeps a partial sum of its own, so that no place
/// waits for another until the sums are collected. A single place adds straight to the totals.
class PartialSums {
 public:
  /// The sums have the tiles of `like`, which are in one column.
  PartialSums(Graph& graph, const MatrixLayout& like);

  struct Term {
    Tile sum;
    double beta = 0;  ///< This is 0 for the first term, and 1 for the others.
  };

  /// Returns the tile to which a task at the home of `beside` adds its term of `total`.
  Term term(Tile beside, Tile total);

  /// Sets `total`, from the matrix's row `first` on, to the sum of its terms. There must be some.
  void collect(Tile total, Index first = 0);

 private:
  Graph& graph_;
  Distribution distribution_;
  std::vector<TiledMatrix> parts_;      // Each of several places has one.
  std::vector<std::vector<int>> used_;  // These places have added to each row.
};

/// Tells whether a run's algorithms keep partial sums.
inline bool is_shared(const SizingBasis& sizing) { return sizing.decided_distribution().places() > 1; }

}  // namespace outcore
