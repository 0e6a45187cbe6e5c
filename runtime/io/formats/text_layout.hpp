#pragma once

#include <memory>
#include <string>

#include "io/formats/cells.hpp"
#include "io/formats/lines.hpp"
#include "outcore/file_options.hpp"

namespace outcore {

/// Says where the numbers of a delimited text file are.
struct TextLayout {
  Dialect dialect;
  LinePlace start;  ///< The first row starts here.
  bool has_header = false;
  bool has_row_labels = false;
  Index cols = 0;
  Index widest_line = 0;  ///< The line of this number has all the columns.
  Bytes line_bytes = 0;   ///< The longest line seen has this length.
  Index empty_cols = 0;   ///< This many empty cells end every line seen.
  /// This is the header without its comment, if there is one. Copies of the layout share a long header.
  std::shared_ptr<const std::string> header;
  std::string joined_row;  ///< This is the first row's whole text, if that row's label has a line break.

  [[nodiscard]] bool is_joined_row(LinePlace line) const {
    return !joined_row.empty() && line.position == start.position;
  }
};

/// Works it out from the first lines. Where those can be read in two ways, it warns or refuses.
TextLayout find_layout(const TextFile& text, const FileOptions& options, const Notify& warn);

/// Tells whether a line has nothing but delimiters, as a spreadsheet's empty row does.
bool is_empty_row(std::string_view line, char delimiter);

}  // namespace outcore
