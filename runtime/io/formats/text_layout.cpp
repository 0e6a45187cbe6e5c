#include "io/formats/text_layout.hpp"

#include <algorithm>
#include <array>

#include "io/formats/bytes.hpp"
#include "io/formats/label_signs.hpp"
#include "io/formats/text_doubts.hpp"

namespace outcore {
namespace {

using Kind = SampleCell::Kind;
using Line = CellLine;
using Text = std::string_view;

class LayoutFinder {
 public:
  LayoutFinder(const TextFile& text, const FileOptions& options)
      : name_(text.name()),
        options_(options),
        lines_(sample_lines(text, options.skip_lines)),
        dialect_(choose_dialect(lines_, options)),
        rows_(split_lines(lines_, dialect_)) {}

  TextLayout find(const Notify& warn) && {
    drop_titles();
    if (options_.header == false) header_.reset();
    if (options_.header != false && starts_with_numeric_header()) {
      header_ = rows_.front();
      rows_.erase(rows_.begin());
      header_is_numeric_ = true;
    }
    if (rows_.empty())
      fail(ErrorKind::input, "{} has a header on line {}, and no rows", name_, header_->place.number);
    const SampleRow& widest = widest_from(0);
    const bool labelled = options_.row_labels ? *options_.row_labels : has_row_labels(widest);
    if (!options_.decimal_mark) check_commas(widest, labelled);
    // The empty cells of a column that the header names are missing entries, and not padding.
    const bool names_more =
        header_ && header_->width > widest.width && header_->width <= widest.width + widest.padding;
    const SampleRow& model = names_more ? *header_ : widest;
    TextLayout layout{dialect_,
                      rows_.front().place,
                      fits_as_header(model.width),
                      labelled,
                      model.width - (labelled ? 1 : 0),
                      model.place.number};
    if (layout.has_header) {
      layout.header =
          std::make_shared<const std::string>(without_comment(line_of(header_.value()).text, dialect_));
    }
    if (const SampleLine& first = line_of(rows_.front()); first.is_joined) layout.joined_row = first.text;
    if (layout.cols < 1)
      fail(ErrorKind::input, "{} has a label and no numbers on line {}", name_, layout.widest_line);
    for (const SampleLine& line : lines_)
      layout.line_bytes = std::max(layout.line_bytes, std::ssize(line.text));
    layout.empty_cols = widest.width + widest.padding - model.width;
    for (const SampleRow& row : rows_)
      layout.empty_cols =
          std::clamp<Index>(row.width + row.padding - model.width, 0, std::max<Index>(layout.empty_cols, 0));
    warn_of_guesses({name_, options_, layout, titles_, header_ ? &*header_ : nullptr, rows_}, warn);
    return layout;
  }

 private:
  [[noreturn]] void ambiguous(const SampleRow& row, Text doubt, Text way_out) const {
    fail(ErrorKind::input, "{} is ambiguous on line {}: {}. {}", name_, row.place.number, doubt, way_out);
  }

  [[nodiscard]] const SampleLine& line_of(const SampleRow& row) const {
    return *std::ranges::find(lines_, row.place.number,
                              [](const SampleLine& line) { return line.place.number; });
  }

  [[nodiscard]] const SampleRow& widest_from(std::size_t first) const {
    return *std::max_element(rows_.begin() + first, rows_.end(),
                             [](const SampleRow& a, const SampleRow& b) { return a.width < b.width; });
  }

  [[nodiscard]] Line first_column_from(std::size_t first) const {
    Line column;
    for (std::size_t i = first; i < rows_.size(); ++i) {
      if (rows_[i].width > 0) column.push_back(rows_[i].cells.front());
    }
    return column;
  }

  /// Returns whether no entry past the first column is whole. Whole numbers then stand out as labels.
  [[nodiscard]] bool only_fractions_from(std::size_t first) const {
    return std::all_of(rows_.begin() + first, rows_.end(),
                       [](const SampleRow& row) { return row.count(Kind::whole, 1) == 0; });
  }

  [[nodiscard]] bool fits_as_header(Index width) const {
    return header_ && (header_->width == width || header_->width == width - 1);
  }

  /// A damaged row must not pass for a title, so what is mostly numbers is a row.
  [[nodiscard]] bool is_row(const SampleRow& row, const SampleRow& model) const {
    const SampleCell& first = row.cells.front();
    const bool same_width = row.width == model.width;
    // Right below a header, a line of empty cells is a row with nothing filled in.
    const bool after_header = header_ && header_->width == model.width && dialect_.delimiter != ' ';
    if (after_header && row.width < model.width && row.width + row.padding >= model.width && row.width <= 1)
      return true;
    if (row.width == 0) return false;
    if (first.kind == Kind::run_on ||
        (same_width && row.width == 1 && !first.quoted && is_digit(first.text.front())))
      return true;
    const bool has_label = row.width > 1 && (first.text.empty() ||
                                             (model.cells.front().kind == Kind::word && !first.is_number()));
    const std::size_t from = has_label && row.cells.size() > 1 ? 1 : 0;
    const Index words = row.count(Kind::word, from);
    const Index others = std::ssize(row.cells) - static_cast<Index>(from) - words;
    return others > words || (same_width && (others == words || row.count(Kind::fraction) > 0));
  }

  /// Removes the lines above the rows, and keeps the last of them as the header.
  void drop_titles() {
    // The last row of numbers is the one least likely to be a header, so it serves as the model.
    const auto last = std::find_if(rows_.rbegin(), rows_.rend(), [](const SampleRow& row) {
      return 2 * (row.numbers() + row.count(Kind::run_on)) >=
                 std::ssize(row.cells) - row.count(Kind::missing) &&
             row.width > 0;
    });
    auto top = rows_.begin();
    for (; top != rows_.end() && (last == rows_.rend() || !is_row(*top, *last)); ++top) {
      if (top->width > 0) header_ = titles_.emplace_back(*top);
    }
    if (lines_.empty()) {
      fail(ErrorKind::input,
           "{} has no numbers: it is empty, or all comments. Pass " OPTION(
               "comments=") "no if its rows start with #, % or //",
           name_);
    }
    if (top == rows_.end()) {
      fail(ErrorKind::input,
           "{} has no row of numbers up to line {}, which is '{}'. Only the first column may hold labels. Pass " OPTION("delimiter") " if it is an unusual one, " OPTION("skip_lines") " if the numbers start further down, or " OPTION("comments=") "no if the rows start with #, % or //",
           name_, lines_.back().place.number, printable(lines_.back().text));
    }
    rows_.erase(rows_.begin(), top);
  }

  [[nodiscard]] bool starts_with_numeric_header() const {
    const SampleRow& top = rows_.front();
    if (options_.header == true) return !fits_as_header(widest_from(0).width);
    if (rows_.size() < 2 || top.width == 0) return false;
    const SampleRow& body = widest_from(1);
    if (header_ && header_->width == body.width && body.width > 0) return false;
    if (all_quoted(top.cells) && !body.cells.back().quoted && body.width > 0) return true;

    const Line column = first_column_from(1);
    const bool labelled =
        options_.row_labels.value_or(all_words(column) || (all_quoted(column) && !body.cells.back().quoted));
    // R writes no cell above the row labels.
    if (top.width == body.width - 1 && top.padding == body.padding) {
      return top.cells.front().is_number() && (labelled || (count_up(top.cells) && count_up(column)) ||
                                               (all_whole(column) && start_alike(top.cells, column)));
    }
    if (top.width != body.width) return false;

    const bool stands_out = only_fractions_from(1);
    const std::string as_header = options_for_header(top, fits_as_header(top.width));
    const Line after_corner(top.cells.begin() + 1, top.cells.end());
    // pandas writes an empty cell above the row labels.
    if (top.cells.front().text.empty() && top.width > 1 && options_.row_labels != false) {
      if (labelled || count_up(after_corner) || (column.size() > 1 && count_up(column)) ||
          (all_whole(after_corner) && all_whole(column) && stands_out))
        return true;
      ambiguous(top,
                "its first cell is empty, which is either a missing entry or the corner above the row labels",
                fmt::format("Fill the cell in, or pass {} if that line holds column labels", as_header));
    }
    const bool numbers_columns = labelled
                                     ? top.width > 2 && all_whole(after_corner)
                                     : top.width > 1 && count_up(top.cells) && top.cells.front().value == 0;
    if (numbers_columns && stands_out) {
      ambiguous(
          top, "it has whole numbers where no other row does, so they could be column labels",
          fmt::format("Pass {} if they are, or " OPTION("header=") "no if they are entries", as_header));
    }
    return false;
  }

  [[nodiscard]] bool has_row_labels(const SampleRow& widest) const {
    const Line column = first_column_from(0);
    if (widest.width < 2) return false;
    if (all_words(column) || (all_quoted(column) && !widest.cells.back().quoted)) return true;
    if (!header_) return false;
    constexpr Text way_out = "Pass " OPTION("row_labels=") "yes if they are labels, or " OPTION(
        "row_labels=") "no if they are entries";
    const std::string corner = lower_case(header_->cells.front().text);
    if (header_->width == widest.width) {
      constexpr std::array<Text, 8> names{"id",      "idx",  "index", "row",
                                          "rowname", "name", "label", "unnamed: 0"};
      if (all_whole(column) && std::find(names.begin(), names.end(), corner) != names.end())
        ambiguous(*header_,
                  fmt::format("the first column, '{}', has whole numbers that could label the rows", corner),
                  way_out);
      return corner.empty();
    }

    if (header_->width != widest.width - 1 || header_->padding != widest.padding) return false;
    if (header_is_numeric_ || options_.header == true) return true;

    // R's header has no cell above the row labels. But a title can be as wide by chance.
    const bool stands_apart = header_->place.number + 1 < rows_.front().place.number;
    if (stands_apart || !could_be_identifiers(column)) return false;
    const bool is_square = std::ssize(column) == widest.width;
    if (count_up(column)) {
      if (header_->cells.front().text == "V1" || (header_->width > 1 && !is_square)) return true;
    } else if (header_->width > 1 && dialect_.delimiter != ' ' && only_fractions_from(0)) {
      return true;
    } else if (header_->width == 1 || is_square) {
      return false;
    }
    ambiguous(*header_, "it is a title, or a header one cell short above rows that start with a label",
              way_out);
  }

  /// A comma can separate cells, mark decimals or group thousands.
  void check_commas(const SampleRow& widest, bool labelled) const {
    const bool could_be_one_column = dialect_.delimiter == ',' && !options_.delimiter && !labelled &&
                                     widest.width == 2 && !(header_ && header_->width == 2);
    std::optional<std::pair<const SampleRow*, Text>> grouped;
    for (const SampleRow& row : rows_) {
      if (could_be_one_column && row.width == 2 && all_whole(row.cells) &&
          (row.cells[0].text == "-0" || (row.cells[1].text.size() > 1 && row.cells[1].text.front() == '0'))) {
        ambiguous(row,
                  fmt::format("{},{} is two cells, or one number with a decimal comma",
                              printable(row.cells[0].text), printable(row.cells[1].text)),
                  "Pass " OPTION("delimiter=") "comma or " OPTION("decimal=") "comma");
      }
      if (dialect_.decimal_mark != ',' || dialect_.delimiter == ';') continue;
      for (const SampleCell& cell : row.cells) {
        if (cell.kind != Kind::fraction) continue;
        if (!could_group_thousands(cell.text, ',')) return;
        if (!grouped) grouped = {&row, cell.text};
      }
    }
    if (!grouped) return;
    ambiguous(*grouped->first,
              fmt::format("the comma in {} marks decimals, or groups thousands", grouped->second),
              "Pass " OPTION("decimal=") "comma, or save the file without thousands separators");
  }

  const std::string& name_;
  const FileOptions& options_;
  std::vector<SampleLine> lines_;
  Dialect dialect_;
  std::vector<SampleRow> rows_;
  std::vector<SampleRow> titles_;
  std::optional<SampleRow> header_;
  bool header_is_numeric_ = false;
};

}  // namespace

TextLayout find_layout(const TextFile& text, const FileOptions& options, const Notify& warn) {
  if (const char mark = options.decimal_mark.value_or('.'); mark != '.' && mark != ',')
    fail(ErrorKind::usage, "the decimal mark is a point or a comma, not '{}'", printable({&mark, 1}));
  return LayoutFinder(text, options).find(warn);
}

bool is_empty_row(std::string_view line, char delimiter) {
  return std::all_of(line.begin(), line.end(), [&](char c) { return c == delimiter || is_blank(c); });
}

}  // namespace outcore
