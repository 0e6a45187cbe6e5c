#pragma once

#include <string>
#include <vector>

#include "io/formats/cells.hpp"
#include "io/formats/lines.hpp"
#include "outcore/file_options.hpp"

// The top left corner of a text file, from which its layout is found.

namespace outcore {

/// This is one line of the file, or several lines that a quoted cell runs across, joined by spaces.
struct SampleLine {
  LinePlace place;  ///< The line starts here, or the last of the joined lines does.
  std::string text;
  bool is_joined = false;
};

struct SampleCell : Cell {
  enum class Kind : std::uint8_t {
    whole,     ///< It has digits alone, perhaps signed.
    fraction,  ///< It is any other finite number.
    infinite,  ///< It is Inf or NaN.
    missing,   ///< It is empty, or NA.
    run_on,    ///< It has numbers that this dialect does not part or cannot read, such as 1,5.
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
  CellLine cells;            ///< These are the first few, and at least one.
  Index width = 0;           ///< This counts up to the last cell that is not empty.
  Index padding = 0;         ///< This many empty cells follow that one.
  std::string_view comment;  ///< This follows the cells, and starts with #.

  /// These two count among the cells from `first` on.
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
