#pragma once

#include "io/formats/text_layout.hpp"

// These functions take the labels out of delimited text, and put them into it.

namespace outcore {

// Both give nothing if the file has no such labels.
Labels row_labels_in(const std::shared_ptr<const TextFile>& text, const TextLayout& layout);
Labels column_labels_in(const TextLayout& layout);

/// Gives the first `count` labels as cells, one at each call. No spreadsheet takes such a cell for a formula.
/// Unless all the labels are plain words, all are quoted, which marks even digits as text.
std::function<std::string()> label_cells(const Labels& labels, Index count);

}  // namespace outcore
