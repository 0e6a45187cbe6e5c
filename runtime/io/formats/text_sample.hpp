#pragma once

#include <string>
#include <vector>

#include "io/formats/cells.hpp"
#include "io/formats/lines.hpp"
#include "outcore/file_options.hpp"

// The top left corner of a text file, from which its layout is found.

namespace outcore {

struct SampleLine {
  LinePlace place;
  std::string text;
};

struct SampleCell : Cell {
  enum class Kind : std::uint8_t {
    whole,     ///< digits alone, perhaps signed
    fraction,  ///< any other finite number
    infinite,  ///< or NaN
    missing,   ///< empty, or NA
    run_on,    ///< numbers that this dialect does not part or cannot read, such as 1,5
    word,
  };

  Kind kind = Kind::word;
  double value = 0;

  [[nodiscard]] bool is_number() const { return kind <= Kind::infinite; }
};

/// A row or a column.
using CellLine = std::vector<SampleCell>;

struct SampleRow {
  LinePlace place;
  CellLine cells;            ///< the first few, and at least one
  Index width = 0;           ///< up to the last cell that is not empty
  Index padding = 0;         ///< the empty cells after that
  std::string_view comment;  ///< what follows the cells, from its #

  /// Of the cells from `first` on.
  [[nodiscard]] Index count(SampleCell::Kind kind, std::size_t first = 0) const;
  [[nodiscard]] Index numbers(std::size_t first = 0) const;
};

/// The first lines that are neither blank nor comments.
std::vector<SampleLine> sample_lines(const TextFile& text, Index skipped);

/// The dialect in which the most lines are rows of numbers.
Dialect choose_dialect(const std::vector<SampleLine>& lines, const FileOptions& options);

/// The rows refer to the text of `lines`.
std::vector<SampleRow> split_lines(const std::vector<SampleLine>& lines, Dialect dialect);

}  // namespace outcore
