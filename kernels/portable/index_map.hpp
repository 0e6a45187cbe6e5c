#pragma once

#include "kernels/portable/numbers.hpp"

namespace outcore {

/// Entry (i, j) of a view is entry (row(i, j), col(i, j)) of its matrix. That covers slices, transposes,
/// broadcast vectors and diagonals.
struct IndexMap {
  /// At most one of the two steps is not zero.
  struct Axis {
    Index first = 0;
    Index down = 0;
    Index across = 0;

    OUTCORE_PORTABLE Index operator()(Index i, Index j) const { return first + down * i + across * j; }

    friend bool operator==(const Axis&, const Axis&) = default;
  };

  Axis row{0, 1, 0};
  Axis col{0, 0, 1};

  static IndexMap transposition() { return {{0, 0, 1}, {0, 1, 0}}; }

  [[nodiscard]] OUTCORE_PORTABLE bool depends_on_row() const { return row.down != 0 || col.down != 0; }
  [[nodiscard]] bool depends_on_column() const { return row.across != 0 || col.across != 0; }
  [[nodiscard]] bool transposes() const { return row.across != 0 || col.down != 0; }

  /// Returns the map of the view that `outer` takes of this view.
  [[nodiscard]] IndexMap seen_through(const IndexMap& outer) const {
    const auto compose = [&](Axis axis) {
      return Axis{axis(outer.row.first, outer.col.first),
                  axis.down * outer.row.down + axis.across * outer.col.down,
                  axis.down * outer.row.across + axis.across * outer.col.across};
    };
    return {compose(row), compose(col)};
  }
};

}  // namespace outcore
