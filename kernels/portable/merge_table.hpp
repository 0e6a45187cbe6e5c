#pragma once

#include <cstdint>

#include "kernels/portable/numbers.hpp"

namespace outcore::portable {

/// One node of divide and conquer, in an f64 tile with a row for each of its m eigenvalues. The node's
/// eigenvectors are diag(Q_left, Q_right) U, and the table describes the m × m matrix U in O(m) numbers.
///
/// A column of U that solves the secular equation is scale · weightᵢ / (poleᵢ − λ), where λ = origin + offset
/// is kept as an offset from the nearest pole. A deflated one stems from rotations among close poles, whose
/// product has a closed form: with the rows in the order of their poles, it is scale · zᵢ at the positions
/// [first, last), and `own` at `last`.
struct MergeTable {
  enum Column : std::uint8_t {
    // These describe a row of U.
    pole,
    weight,
    z,
    position,
    // These describe a column of U.
    origin,
    offset,
    scale,
    first,
    last,  ///< This is negative in a column that is not deflated.
    own,
    // All that a leaf has, and all that the parent needs:
    value,   ///< The eigenvalues ascend.
    top,     ///< This is the first row of the node's eigenvectors.
    bottom,  ///< This is their last row.
    columns
  };

  /// Returns U(i, j), or 0 outside U.
  OUTCORE_PORTABLE static double entry(const Block<double>& table, Index i, Index j) {
    if (i >= table.rows || j >= table.rows) return 0;
    if (table(j, last) < 0) {
      if (table(i, weight) == 0) return 0;
      return table(j, scale) * table(i, weight) / ((table(i, pole) - table(j, origin)) - table(j, offset));
    }
    const double at = table(i, position);
    if (at == table(j, last)) return table(j, own);
    return table(j, first) <= at && at < table(j, last) ? table(j, scale) * table(i, z) : 0;
  }
};

}  // namespace outcore::portable
