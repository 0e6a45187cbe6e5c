#pragma once

#include <algorithm>
#include <limits>

#include "outcore/types.hpp"

namespace outcore {

/// A box in the (i, j, k) space of a loop nest, in tiles: i and j span the result, k the summation.
struct LoopBox {
  static constexpr Index unbounded = std::numeric_limits<Index>::max() / 4;

  Index rows = unbounded;
  Index cols = unbounded;
  Index depth = unbounded;
};

/// rows × cols result tiles stay in memory while the operands stream past them, `depth` panels at a time.
/// The inner box is sized for the fastest memory, the outer for the one behind it.
struct Blocking {
  LoopBox outer;
  LoopBox inner;
};

/// Calls body(i, j, k) at each point of `extent`, box by box.
///
/// A point always comes after those that are no larger in any coordinate. So the order is valid for any nest
/// whose dependencies run that way, and a tile's last use is at its largest point.
template <class Body>
void for_each_blocked(LoopBox extent, const Blocking& blocking, Body body) {
  const auto split = [](LoopBox first, LoopBox end, LoopBox step, auto&& visit) {
    for (Index j = first.cols; j < end.cols; j += step.cols) {
      for (Index i = first.rows; i < end.rows; i += step.rows) {
        for (Index k = first.depth; k < end.depth; k += step.depth) {
          visit(LoopBox{i, j, k},
                LoopBox{std::min(i + step.rows, end.rows), std::min(j + step.cols, end.cols),
                        std::min(k + step.depth, end.depth)});
        }
      }
    }
  };
  split(LoopBox{0, 0, 0}, extent, blocking.outer, [&](LoopBox outer_first, LoopBox outer_end) {
    split(outer_first, outer_end, blocking.inner, [&](LoopBox first, LoopBox end) {
      split(first, end, LoopBox{1, 1, 1},
            [&](LoopBox point, LoopBox /*end*/) { body(point.rows, point.cols, point.depth); });
    });
  });
}

}  // namespace outcore
