#pragma once

#include <span>
#include <vector>

#include "algorithms/outlet.hpp"

namespace outcore {

/// The sizes that LU chooses for itself, from the plan's tile and the room that it leaves.
struct LuShapes {
  LuShapes(Index n, DType type, const Room& given);

  /// Where A is one tile, a slice of the right-hand sides is a whole tile of them, however small A is.
  [[nodiscard]] Index width_of_right_sides() const {
    return room.guards_accuracy() && order <= room.tile ? room.tile : width;
  }

  /// With `columns` right-hand sides.
  [[nodiscard]] Bytes largest_task(Index columns) const;
  [[nodiscard]] double tiles(Index columns) const;
  [[nodiscard]] double tasks(Index columns) const;

  Index order;
  DType dtype;
  Room room;
  Index width = 1;     ///< of a slice
  Index resident = 1;  ///< the slices that stay where the arithmetic runs, while the factors stream past them
};

struct Slice {
  Tile tile;
  Index column = 0;  ///< of the plan's tiles, within which it lies
  Index first = 0;   ///< its first column in the matrix
};

using SliceSpan = std::span<const Slice>;

/// A matrix of LU's order in rows, cut into slices.
class Slices {
 public:
  Slices(Graph& graph, const LuShapes& shapes, Index columns, Index width);

  [[nodiscard]] SliceSpan all() const { return slices_; }
  /// Those of the tile columns from `first` up to `end`.
  [[nodiscard]] SliceSpan of(Index first, Index end) const;

  /// Calls body(group) for as many of `slices` at a time as can be resident.
  template <class Body>
  void for_each_group(SliceSpan slices, Body body) const {
    const Index step = even_step(std::ssize(slices), resident_);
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
  std::vector<TiledMatrix> columns_;
  std::vector<Slice> slices_;
};

}  // namespace outcore
