#pragma once

#include <fast_float/fast_float.h>

#include <optional>
#include <string_view>

#include "outcore/types.hpp"

// These functions split a line into cells, and read a cell as a number.

namespace outcore {

struct Dialect {
  char delimiter = ' ';  ///< A space stands for any run of spaces and tabs.
  char decimal_mark = '.';
  bool has_comments = true;
};

struct Cell {
  std::string_view text;  ///< Quotes and the blanks around it are left out.
  bool quoted = false;
};

constexpr bool is_blank(char c) { return c == ' ' || c == '\t'; }

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Recognizes a cell such as #N/A, which is no comment.
bool starts_with_spreadsheet_error(std::string_view text);

/// Recognizes an empty cell, NA and the like.
bool is_missing(std::string_view cell);

/// A real or complex number, as C, Fortran, Python, MATLAB, R or Julia writes it.
std::optional<Scalar> parse_number(std::string_view cell, char decimal_mark);

/// Returns the line without a comment that follows its numbers.
std::string_view without_comment(std::string_view line, Dialect dialect);

/// Tells whether a line ends inside a quoted cell, as it does where a spreadsheet's cell has a line break.
bool ends_inside_quotes(std::string_view line);

/// Takes cells off the front of a line.
class Cells {
 public:
  Cells(std::string_view line, Dialect dialect)
      : at_(line.data()), end_(at_ + line.size()), dialect_(dialect) {
    at_ = after_blanks(at_);
    done_ = at_ == end_;
  }

  [[nodiscard]] bool done() const { return done_; }

  /// Returns the next cell, which is empty once the line is done.
  Cell take();

  /// The fast way for most cells: takes the next one only if it is a plain real number.
  bool take_plain(double& value) {
    const fast_float::parse_options options(fast_float::chars_format::general, dialect_.decimal_mark);
    const char* const stop = fast_float::from_chars_advanced(at_, end_, value, options).ptr;
    return stop != at_ && dialect_.decimal_mark != dialect_.delimiter && end_cell(stop);
  }

 private:
  [[nodiscard]] const char* after_blanks(const char* at) const {
    while (at != end_ && (*at == ' ' || (*at == '\t' && dialect_.delimiter != '\t'))) ++at;
    return at;
  }

  /// Moves on to the next cell, if this one can end at `stop`.
  bool end_cell(const char* stop) {
    const char* const next = after_blanks(stop);
    const bool spaced = dialect_.delimiter == ' ';
    if (next != end_ && (spaced ? next == stop : *next != dialect_.delimiter)) return false;
    done_ = next == end_;
    at_ = done_ || spaced ? next : after_blanks(next + 1);
    return true;
  }

  const char* at_;
  const char* end_;
  Dialect dialect_;
  bool done_ = false;
};

}  // namespace outcore
