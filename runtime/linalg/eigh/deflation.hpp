#pragma once

#include <vector>

#include "kernels/portable/numbers.hpp"

namespace outcore {

/// Says where a merge's U may have entries. A deflated eigenvector is a column of the identity, or mixes a
/// few rows, so whole tiles of U are zero where the deflated values lie side by side.
class MergePattern {
 public:
  /// Without a table, every tile may have entries.
  MergePattern() = default;
  /// Takes a table of kernels/portable/merge_table.hpp, and the height of U's tiles.
  MergePattern(portable::Block<double> table, Index height);

  /// Tells whether row i of the tiles may have an entry in these columns.
  [[nodiscard]] bool has_entries(Index i, Range columns) const;

 private:
  struct Column {
    Index own_tile = -1;  ///< A deflated column has an entry in this row of tiles.
    bool mixes = true;    ///< It may have entries in all rows that take part in the merge.
  };

  std::vector<Column> columns_;
  std::vector<bool> takes_part_;  // There is one of these for each row of tiles.
};

}  // namespace outcore
