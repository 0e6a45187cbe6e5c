#include "io/formats/text_sample.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "kernels/tile/scalar.hpp"

namespace outcore {
namespace {

using Kind = SampleCell::Kind;
using Text = std::string_view;

constexpr std::size_t sampled_lines = 100;
constexpr std::size_t sampled_cells = 64;

bool is_run_of_numbers(Text text) {
  bool any = false;
  for (int parts = 0; !text.empty() && parts < 8; ++parts) {
    const Text part = text.substr(0, text.find_first_of(" \t,;|"));
    if (!part.empty() && !parse_number(part, '.')) return false;
    any = any || !part.empty();
    text.remove_prefix(std::min(part.size() + 1, text.size()));
  }
  return any;
}

SampleCell classify(Cell cell, char decimal_mark) {
  const auto number = parse_number(cell.text, decimal_mark);
  if (!number) {
    if (is_missing(cell.text)) return {cell, Kind::missing};
    return {cell, is_run_of_numbers(cell.text) ? Kind::run_on : Kind::word};
  }
  if (!is_finite(*number)) return {cell, Kind::infinite};
  const bool whole = cell.text.find_first_not_of("+-0123456789") == Text::npos;
  return {cell, whole ? Kind::whole : Kind::fraction, number->real()};
}

/// Unless `to_the_end` is set, the row's width counts only the sampled cells.
SampleRow split(const SampleLine& line, Dialect dialect, bool to_the_end) {
  SampleRow row{line.place};
  const std::string_view content = without_comment(line.text, dialect);
  row.comment =
      std::string_view(line.text).substr(std::min(line.text.find('#', content.size()), line.text.size()));
  Cells cells(content, dialect);
  do {
    const Cell cell = cells.take();
    if (row.cells.size() < sampled_cells) row.cells.push_back(classify(cell, dialect.decimal_mark));
    ++row.padding;
    if (!cell.text.empty() || cell.quoted) row.width += std::exchange(row.padding, 0);
  } while (!cells.done() && (to_the_end || row.cells.size() < sampled_cells));
  row.cells.resize(std::clamp<Index>(row.width, 1, std::ssize(row.cells)));
  return row;
}

/// Joins the reader's line with the following lines up to the closing quote, and moves the reader to the
/// last. Nothing is joined if a line in between could be a row of numbers, because the opening quote may be a
/// stray.
SampleLine with_its_quoted_cells(const TextFile& text, LineReader& reader) {
  SampleLine line{reader.place(), std::string(reader.line())};
  if (!ends_inside_quotes(line.text)) return line;
  std::string joined = line.text;
  for (LineReader ahead(text, reader.next_place(), text.size()); std::ssize(joined) < MiB && ahead.next();) {
    const Text part = ahead.line();
    const auto quotes = std::ranges::count(part, '"');
    const bool opens_next_cell = quotes > 0 && ends_inside_quotes('"' + std::string(part));
    if (quotes % 2 == 0 && !opens_next_cell && std::ranges::any_of(part, is_digit)) break;
    joined.append(" ").append(part);
    if (quotes % 2 == 0) continue;
    while (reader.place().number < ahead.place().number) reader.next();
    return {reader.place(), joined, true};
  }
  return line;
}

}  // namespace

Index SampleRow::count(Kind kind, std::size_t first) const {
  return std::count_if(cells.begin() + first, cells.end(),
                       [&](const SampleCell& cell) { return cell.kind == kind; });
}

Index SampleRow::numbers(std::size_t first) const {
  return count(Kind::whole, first) + count(Kind::fraction, first) + count(Kind::infinite, first);
}

std::vector<SampleLine> sample_lines(const TextFile& text, Index skipped) {
  LineReader reader = read_after(text, skipped);
  std::vector<SampleLine> lines;
  // A few long lines are enough of a sample: one of labels, and some rows.
  for (int long_lines = 0; lines.size() < sampled_lines && long_lines < 4 && reader.next();) {
    if (text.is_ignored(reader.line())) continue;
    lines.push_back(with_its_quoted_cells(text, reader));
    long_lines += std::ssize(lines.back().text) > 16 * KiB ? 1 : 0;
  }
  return lines;
}

Dialect choose_dialect(const std::vector<SampleLine>& lines, const FileOptions& options) {
  // The earlier dialect wins a tie. So 1,5 is two cells, and a label may have spaces unless they delimit.
  constexpr std::array<Dialect, 9> usual{{{';', ','},
                                          {';', '.'},
                                          {'\t', '.'},
                                          {'\t', ','},
                                          {'|', '.'},
                                          {',', '.'},
                                          {' ', '.'},
                                          {' ', ','},
                                          {',', ','}}};
  const bool has_comments = options.comments.value_or(true);
  Dialect best{options.delimiter.value_or(' '), options.decimal_mark.value_or('.'), has_comments};
  std::pair<Index, Index> best_score;
  for (const Dialect candidate : usual) {
    if (options.decimal_mark.value_or(candidate.decimal_mark) != candidate.decimal_mark) continue;
    const bool is_usual =
        std::any_of(usual.begin(), usual.end(), [&](Dialect d) { return d.delimiter == options.delimiter; });
    if (is_usual && candidate.delimiter != options.delimiter) continue;
    const Dialect dialect{options.delimiter.value_or(candidate.delimiter), candidate.decimal_mark,
                          has_comments};
    const bool may_be_alone = options.delimiter || (dialect.delimiter == ' ' &&
                                                    (dialect.decimal_mark == '.' || options.decimal_mark));
    Index numeric_rows = 0;
    Index numbers = 0;
    for (const SampleLine& line : lines) {
      const SampleRow row = split(line, dialect, false);
      // Decimal commas between spaces need two numbers to show, or any two columns of integers would pass.
      const Index evidence = dialect.delimiter == ' ' ? row.numbers() : row.width + row.padding;
      if (evidence < 2 && !may_be_alone) continue;
      numbers += row.numbers() + row.count(Kind::run_on);
      numeric_rows += row.numbers() > 0 && row.count(Kind::run_on) + row.count(Kind::word, 1) == 0 ? 1 : 0;
    }
    // If no dialect gives a clean row, the choice only affects the error message.
    if (const std::pair score{numeric_rows, numeric_rows == 0 ? numbers : 0}; score > best_score) {
      best_score = score;
      best = dialect;
    }
  }
  return best;
}

std::vector<SampleRow> split_lines(const std::vector<SampleLine>& lines, Dialect dialect) {
  std::vector<SampleRow> rows;
  rows.reserve(lines.size());
  for (const SampleLine& line : lines) rows.push_back(split(line, dialect, true));
  return rows;
}

}  // namespace outcore
