#pragma once

#include <optional>
#include <string>
#include <vector>

#include "outcore/types.hpp"

namespace outcore {

/// These options say what a file cannot say about itself. docs/reference/formats.md has the details.
struct FileOptions {
  // Delimited text. Whatever is unset is found from the first lines.
  std::optional<char> delimiter;     ///< A space stands for any run of spaces and tabs.
  std::optional<char> decimal_mark;  ///< This is '.' or ','.
  std::optional<bool> header;        ///< A line of column labels comes before the numbers.
  std::optional<bool> row_labels;    ///< Each line starts with a label.
  Index skip_lines = 0;              ///< This many lines at the top are ignored, whatever they hold.

  // Raw binary. A name such as a.bin:f32:100x200 overrides these for one file.
  std::vector<Index> raw_shape;  ///< This has the rows and columns, or a vector's length.
  std::string raw_type = "f64";  ///< f32, i16, bf16, c128 and so on, or NumPy's name
  bool raw_by_columns = false;
  bool raw_big_endian = false;
  std::optional<Bytes> raw_offset;  ///< The entries start here, and other bytes may follow them.

  // Delimited text again. Unset, each is true, with a warning where what it leaves out could be data.
  std::optional<bool> comments;    ///< Lines that start with #, % or // are comments.
  std::optional<bool> skip_empty;  ///< Empty rows and columns are left out, or if false refused.
};

}  // namespace outcore
