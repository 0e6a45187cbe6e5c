#include "io/formats/text_labels.hpp"

#include <algorithm>

namespace outcore {
namespace {

using Text = std::string_view;

/// Inside quotes, a quote is doubled, or follows a backslash as R writes it.
Label label_in(Cell cell) {
  Label label;
  for (Text rest = cell.text; !rest.empty(); rest.remove_prefix(1)) {
    if (cell.quoted && (rest.starts_with("\"\"") || rest.starts_with("\\\""))) rest.remove_prefix(1);
    label.name += rest.front();
  }
  return label;
}

bool is_plain_word(Text text) {
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; };
  const auto is_plain = [&](char c) { return is_letter(c) || is_digit(c) || c == '.' || c == '-'; };
  return !is_missing(text) && is_letter(text.front()) && std::ranges::all_of(text, is_plain) &&
         !parse_number(text, '.');
}

/// A spreadsheet evaluates a cell that starts like a formula even if it is quoted, but not after an
/// apostrophe.
std::string quoted_cell(Text text) {
  const Text start = text.substr(std::min(text.find_first_not_of(' '), text.size()), 1);
  std::string cell = start.find_first_of("=+-@\t\r") == 0 ? "\"'" : "\"";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

}  // namespace

Labels row_labels_in(const std::shared_ptr<const TextFile>& text, const TextLayout& layout) {
  if (!layout.has_row_labels) return {};
  return [text, layout]() -> LabelReader {
    text->check_unchanged();
    return [text, layout, reader = std::make_shared<LineReader>(*text, layout.start, text->size())] {
      while (reader->next()) {
        if (text->is_ignored(reader->line())) continue;
        const Text line = layout.is_joined_row(reader->place()) ? layout.joined_row : reader->line();
        return label_in(Cells(line, layout.dialect).take());
      }
      fail(ErrorKind::input, "{} changed while it was being read", text->name());
    };
  };
}

Labels column_labels_in(const TextLayout& layout) {
  if (!layout.has_header) return {};
  const auto line = layout.header;
  Index width = 0;
  Index seen = 0;
  for (Cells cells(*line, layout.dialect); !cells.done(); ++seen)
    width = cells.take().text.empty() ? width : seen + 1;
  // A header may or may not have a cell above the row labels.
  return [line, dialect = layout.dialect, has_corner = width > layout.cols]() -> LabelReader {
    Cells cells(*line, dialect);
    if (has_corner) cells.take();
    return [line, cells]() mutable { return label_in(cells.take()); };
  };
}

std::function<std::string()> label_cells(const Labels& labels, Index count) {
  bool are_plain = true;
  for (const LabelReader next = labels(); are_plain && count > 0; --count)
    are_plain = is_plain_word(next().text());
  return [are_plain, next = labels()] { return are_plain ? next().text() : quoted_cell(next().text()); };
}

}  // namespace outcore
