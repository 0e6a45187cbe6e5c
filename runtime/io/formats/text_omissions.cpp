#include "io/formats/text_omissions.hpp"

#include "io/formats/bytes.hpp"
#include "io/formats/label_signs.hpp"
#include "io/formats/text_doubts.hpp"

namespace outcore {
namespace {

using Text = std::string_view;

void keep_least(std::atomic<Index>& least, Index position) {
  for (Index seen = least; position < seen && !least.compare_exchange_weak(seen, position);) continue;
}

/// Returns whether spaces follow a comment's mark, as they would in the label "% fat".
bool has_lone_mark(Text line, const TextLayout& layout) {
  if (!layout.has_row_labels || layout.dialect.delimiter != ' ') return false;
  Cells cells(line, layout.dialect);
  return cells.take().text.find_first_not_of("#%/") == Text::npos && !cells.done() &&
         !parse_number(cells.take().text, layout.dialect.decimal_mark);
}

}  // namespace

bool Omissions::comment_could_be_row(Text line, bool is_among_rows) const {
  const Dialect dialect = layout_.dialect;
  Cells cells(line, dialect);
  const Text first = cells.take().text;
  if (has_lone_mark(line, layout_)) cells.take();
  Index entries = 0;
  Index numbers = 0;
  for (const Index others = layout_.cols - (layout_.has_row_labels ? 0 : 1);
       !cells.done() || entries < others; ++entries) {
    if (cells.done()) return false;
    const Text cell = cells.take().text;
    if (entries >= others && !cell.empty()) return false;
    if (parse_number(cell, dialect.decimal_mark)) {
      ++numbers;
    } else if (!is_missing(cell) && !resembles_spreadsheet_error(cell)) {
      return false;
    }
  }
  if (layout_.has_row_labels) return numbers > 0;
  // Without labels, only a damaged entry starts a row so. A row that is commented out needs no warning.
  const Text rest = first.substr(std::min(first.find_first_not_of("#%/ \t"), first.size()));
  if (parse_number(rest, dialect.decimal_mark)) return false;
  if (numbers == 0)
    return resembles_spreadsheet_error(first) &&
           (first.ends_with('!') || first.ends_with('?') || (is_among_rows && first.size() <= 4));
  return resembles_spreadsheet_error(first) ||
         (is_among_rows && !rest.empty() && first.find(' ') == Text::npos);
}

/// Returns whether a line is a whole row of empty cells, which needs visible delimiters.
bool Omissions::has_empty_cells(Text line) const {
  const char delimiter = layout_.dialect.delimiter;
  return delimiter != ' ' && is_empty_row(line, delimiter) &&
         std::count(line.begin(), line.end(), delimiter) >= std::max<Index>(layout_.cols - 1, 1);
}

void Omissions::note(Text line, Index position) {
  if (!is_empty_row(line, layout_.dialect.delimiter)) {
    if (!options_.comments && position < comment_ && comment_could_be_row(line, true))
      keep_least(comment_, position);
  } else if (has_empty_cells(line) || (layout_.cols == 1 && !layout_.has_row_labels)) {
    keep_least(empty_row_, position);
  }
}

void Omissions::report_comment(const LineReader& reader, const Notify& warn) const {
  Text way_out = layout_.has_row_labels ? "Pass " OPTION("comments=") "no if it is a row, or"
                                        : "Correct it if it is a row, or pass";
  if (has_lone_mark(reader.line(), layout_)) way_out = "Put its label in quotes if it is a row, or pass";
  warn(describe_doubt(
      text_.name(), reader.place().number,
      fmt::format("'{}' is left out as a comment, but it has the cells of a row", printable(reader.line())),
      fmt::format("{} " OPTION("comments=") "yes if it is a comment", way_out)));
}

void Omissions::report_empty(Index line, Text what, const Notify& warn) const {
  if (options_.skip_empty == false) {
    fail(ErrorKind::input,
         "{} has {} on line {}. A matrix needs every entry: fill them in, or pass " OPTION(
             "skip_empty=") "yes to leave them out",
         text_.name(), what, line);
  }
  if (options_.skip_empty) return;
  warn(describe_doubt(
      text_.name(), line, fmt::format("{} is left out, but its entries could be missing", what),
      "Fill them in if they are, or pass " OPTION("skip_empty=") "yes if it is no part of the matrix"));
}

void Omissions::report(const LineIndex& index, const Notify& warn) const {
  // The scan began at the first row, so the lines above it are still to be examined.
  bool has_comment = options_.comments.has_value();
  bool has_title = false;
  for (LineReader reader = read_after(text_, options_.skip_lines);
       reader.next_place().position < layout_.start.position && reader.next();) {
    const Text line = reader.line();
    if (is_empty_row(line, layout_.dialect.delimiter)) {
      const bool is_last = reader.next_place().position == layout_.start.position;
      if (is_last && has_empty_cells(line) && (layout_.has_header || !has_title))
        report_empty(reader.place().number, "an empty row", warn);
    } else if (!text_.is_ignored(line)) {
      has_title = true;
    } else if (!has_comment && comment_could_be_row(line, has_title && layout_.has_header)) {
      report_comment(reader, warn);
      has_comment = true;
    }
  }
  if (!has_comment && comment_ != nowhere) report_comment(read_at(text_, index, comment_), warn);

  bool has_empty_row = false;
  if (empty_row_ != nowhere) {
    LineReader reader = read_at(text_, index, empty_row_);
    const Index line = reader.place().number;
    const bool has_cells = has_empty_cells(reader.line());
    const bool is_blank_line = text_.is_ignored(reader.line());
    bool rows_follow = false;
    while (!rows_follow && reader.next())
      rows_follow =
          !text_.is_ignored(reader.line()) && !is_empty_row(reader.line(), layout_.dialect.delimiter);
    // Among the rows only a blank line is left out, since the parser refuses any other that is empty.
    has_empty_row = rows_follow ? is_blank_line : has_cells;
    if (has_empty_row) report_empty(line, "an empty row", warn);
  }

  // Many programs end each line with one delimiter, so it takes a further sign to doubt that.
  const Index empty_cols = layout_.empty_cols;
  const bool would_be_square = index.records == layout_.cols + empty_cols;
  if (empty_cols > 0 &&
      (options_.skip_empty || has_empty_row || (!layout_.has_header && (empty_cols > 1 || would_be_square))))
    report_empty(layout_.start.number, "an empty last column", warn);
}

}  // namespace outcore
