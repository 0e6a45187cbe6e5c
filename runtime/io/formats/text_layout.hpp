#pragma once

#include "io/formats/cells.hpp"
#include "io/formats/lines.hpp"
#include "outcore/file_options.hpp"

namespace outcore {

/// Where the numbers of a delimited text file are.
struct TextLayout {
  Dialect dialect;
  LinePlace start;  ///< of the first row
  bool has_header = false;
  bool has_row_labels = false;
  Index cols = 0;
  Index widest_line = 0;  ///< the number of a line that has them all
  Bytes line_bytes = 0;   ///< of the longest line seen
  Index empty_cols = 0;   ///< the empty cells that end every line seen
};

/// Takes a doubt about how a file was read.
using Warn = decltype(Allowance::warn);

/// Works it out from the first lines. Where those can be read in two ways, it warns or refuses.
TextLayout find_layout(const TextFile& text, const FileOptions& options, const Warn& warn);

/// Whether a line has nothing but delimiters, as a spreadsheet's empty row does.
bool is_empty_row(std::string_view line, char delimiter);

}  // namespace outcore
