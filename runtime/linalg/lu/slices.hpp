#pragma once

#include <span>
#include <vector>

#include "graph/workload.hpp"
#include "linalg/common/outlet.hpp"

namespace outcore {

/// The sizes that LU chooses for itself.
struct LuSizes {
  LuSizes(Index n, DType type, SizingBasis basis);

  /// Returns the demand of a factorization and of substitutions with `columns` right-hand sides.
  [[nodiscard]] MemoryDemand demand(Index columns) const;

  Index order;
  DType dtype;
  SizingBasis sizing;
  Index width = 1;             ///< A slice of A has this many columns.
  Index right_side_width = 1;  ///< A slice of the right-hand sides has this many.
  Index resident = 1;          ///< This many slices stay on the devices while the factors stream past them.
  Index together = 1;          ///< Within a block, this many slices take each tile of L one after the other.
  Index run = 1;    ///< This many successive slices lie at one place: a whole tile column, if it has room.
  Index cycle = 1;  ///< This many successive slices give each place one run.
  Index workspace = 0;
};

struct Slice {
  Tile tile;
  Index column = 0;  ///< The slice lies within this tile column.
  Index first = 0;   ///< It starts at this column of the matrix.
  Index turn = 0;    ///< The slice lies at the place that has this turn in the Distribution.
};

using SliceSpan = std::span<const Slice>;

/// A matrix of LU's order in rows, cut into slices.
class Slices {
 public:
  Slices(Graph& graph, const LuSizes& sizes, Index columns, Index width);

  [[nodiscard]] SliceSpan all() const { return slices_; }
  /// Returns the slices of the tile columns from `first` up to `end`.
  [[nodiscard]] SliceSpan of(Index first, Index end) const;

  /// Calls body(group) for as many of `slices` at a time as can be resident.
  template <class Body>
  void for_each_group(SliceSpan slices, Body body) const {
    const Index step = even_step_in_cycles(std::ssize(slices), resident_, cycle_);
    for (Index at = 0; at < std::ssize(slices); at += step)
      body(slices.subspan(at, std::min(step, std::ssize(slices) - at)));
  }

  // These two move the rows from `top` on, and free what they have moved.
  void gather(const TiledMatrix& a, SliceSpan slices, Index top = 0) const;
  void scatter(SliceSpan slices, const TiledMatrix& a, const std::function<void(Tile)>& on_complete,
               Index top = 0) const;

 private:
  template <class Body>
  void for_each_column(SliceSpan slices, Body body) const;

  Graph& graph_;
  Index resident_;
  Index cycle_;
  std::vector<TiledMatrix> columns_;
  std::vector<Slice> slices_;
};

}  // namespace outcore
