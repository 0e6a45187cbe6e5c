#include "linalg/eigh/deflation.hpp"

#include "kernels/portable/merge_table.hpp"
#include "support/sizes.hpp"

namespace outcore {

MergePattern::MergePattern(portable::Block<double> table, Index height)
    : columns_(table.rows), takes_part_(ceil_div(table.rows, height)) {
  using portable::MergeTable;
  std::vector<Index> row_at(table.rows);
  for (Index i = 0; i < table.rows; ++i) {
    row_at.at(static_cast<Index>(table(i, MergeTable::position))) = i;
    if (table(i, MergeTable::z) != 0) takes_part_[i / height] = true;
  }
  for (Index j = 0; j < table.rows; ++j) {
    const auto last = static_cast<Index>(table(j, MergeTable::last));
    if (last >= 0)
      columns_[j] = {row_at.at(last) / height, table(j, MergeTable::first) < table(j, MergeTable::last)};
  }
}

bool MergePattern::has_entries(Index i, Range columns) const {
  if (columns_.empty()) return true;
  if (i >= std::ssize(takes_part_)) return false;
  columns = columns.within({0, std::ssize(columns_)});
  for (Index j = columns.first; j < columns.end; ++j) {
    if (columns_[j].own_tile == i || (columns_[j].mixes && takes_part_[i])) return true;
  }
  return false;
}

}  // namespace outcore
