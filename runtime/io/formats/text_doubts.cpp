#include "io/formats/text_doubts.hpp"

#include "io/formats/bytes.hpp"
#include "io/formats/label_signs.hpp"

namespace outcore {
namespace {

using Kind = SampleCell::Kind;
using Text = std::string_view;

bool is_number(const SampleCell& cell) { return cell.kind <= Kind::fraction || cell.kind == Kind::run_on; }

CellLine cells_from(const SampleRow& row, Index first) {
  return {row.cells.begin() + std::min(first, std::ssize(row.cells)), row.cells.end()};
}

std::string without_digits(Text text) {
  std::string letters(text);
  std::erase_if(letters, is_digit);
  return letters;
}

class GuessChecker : SampleReading {
 public:
  GuessChecker(const SampleReading& reading, const Notify& warn) : SampleReading(reading), warn_(warn) {}

  void check() const {
    check_titles();
    if (!options.comments) check_line_ends();
    if (!options.header) has_header_ ? check_quoted_header() : check_first_row();
    if (!options.row_labels) layout.has_row_labels ? check_row_labels() : check_first_column();
    if (!options.decimal_mark) layout.dialect.delimiter == ';' ? check_marks() : check_two_columns();
  }

 private:
  void doubt(const SampleRow& row, Text what, Text way_out) const {
    warn_(describe_doubt(name, row.place.number, what, way_out));
  }

  [[nodiscard]] CellLine column(std::size_t index) const {
    CellLine cells;
    for (const SampleRow& row : rows) {
      if (row.width > 0 && index < row.cells.size()) cells.push_back(row.cells[index]);
    }
    return cells;
  }

  /// pandas and R leave the corner above row labels empty, or leave it out.
  [[nodiscard]] bool has_empty_corner() const { return has_header_ && header->cells.front().text.empty(); }

  [[nodiscard]] bool could_be_row(const SampleRow& title, bool follows_header) const {
    if (title.width < width_ || (layout.has_row_labels && title.cells.front().text.empty())) return false;
    const CellLine entries = cells_from(title, labels_);
    if (title.width == width_) {
      // A title may have as many words as a row has cells by chance, but hardly as many delimiters.
      const bool is_table = layout.dialect.delimiter != ' ' && width_ > 1;
      return resemble_numbers(entries) ||
             (is_table && (follows_header || std::any_of(entries.begin(), entries.end(), is_number)));
    }
    // The line could be a row with a remark after it, or with a label of several words.
    const Index cols = std::min(layout.cols, std::ssize(entries));
    return std::all_of(entries.begin(), entries.begin() + cols, is_number) ||
           (layout.has_row_labels && std::all_of(entries.end() - cols, entries.end(), is_number));
  }

  void check_titles() const {
    bool follows_header = false;
    for (const SampleRow& title : titles) {
      const bool is_header =
          header != nullptr && header->place.number == title.place.number && title.width == width_;
      if (!(is_header && options.header) && could_be_row(title, follows_header)) {
        doubt(title,
              fmt::format("the line that starts with '{}' is left out as a {}, but it could be a row",
                          printable(title.cells.front().text), is_header ? "header" : "title"),
              fmt::format("If it is one, write its entries as plain numbers. If not, pass {}",
                          is_header ? OPTION("header=") "yes"
                                    : fmt::format(OPTION("skip_lines=") "{}", title.place.number)));
      }
      follows_header = follows_header || title.width == width_;
    }
  }

  /// A label such as "plate 1 #3" seems to start a comment, which then swallows the row's entries.
  void check_line_ends() const {
    for (const SampleRow& row : rows) {
      const std::size_t last = row.comment.find_last_of(",;\t");
      const bool has_entries = last != Text::npos && row.cells.front().kind == Kind::word &&
                               parse_number(Cells(row.comment.substr(last + 1), {}).take().text, '.');
      const bool is_cell = layout.dialect.delimiter == ' ' && resembles_spreadsheet_error(row.comment);
      if (!has_entries && !is_cell) continue;
      doubt(row,
            fmt::format("'{}' is left out as a comment, but it could be part of the row",
                        printable(row.comment)),
            "Pass " OPTION("comments=") "no if it is, or " OPTION("comments=") "yes if it is a comment");
      return;
    }
  }

  /// Quotes mark a name, but a writer also quotes a number that has the delimiter in it.
  void check_quoted_header() const {
    const bool is_title = !titles.empty() && titles.back().place.number == header->place.number;
    const bool has_commas =
        std::any_of(header->cells.begin(), header->cells.end(),
                    [](const SampleCell& cell) { return is_number(cell) && cell.kind != Kind::whole; });
    if (is_title || has_empty_corner() || header->width != width_ || !has_commas) return;
    doubt(*header, "its quoted numbers are left out as a header, but they could be a row",
          fmt::format("Pass {} if they are column labels, or " OPTION("header=") "no if they are entries",
                      options_for_header(*header, !titles.empty())));
  }

  /// Returns whether the first row's label is a name for the others, as "well" is for A1, A2 and A3.
  [[nodiscard]] bool corner_names_labels() const {
    const CellLine labels = column(0);
    if (names_labels(labels.front().text)) return true;
    const auto is_numbered = [](const SampleCell& cell) { return without_digits(cell.text) != cell.text; };
    return labels.size() > 2 && !is_numbered(labels.front()) &&
           std::all_of(labels.begin() + 1, labels.end(), is_numbered);
  }

  /// Above one or two columns of fractions, whole numbers could be sizes, or pandas's name 0 for a series.
  [[nodiscard]] bool could_be_sizes(const Edge& edge) const {
    if (width_ > 2 || layout.has_row_labels || edge.others.size() < 2 || !all_whole(edge.cells)) return false;
    const double first = edge.cells.front().value;
    const bool are_sizes =
        first >= static_cast<double>(edge.others.size()) && (width_ == 1 || edge.cells.back().value == 2);
    return (are_sizes || (width_ == 1 && first == 0)) &&
           std::all_of(rows.begin() + 1, rows.end(),
                       [](const SampleRow& row) { return row.count(Kind::whole) == 0; });
  }

  void check_first_row() const {
    const SampleRow& top = rows.front();
    Edge edge{cells_from(top, labels_), {}, column(labels_)};
    for (auto row = rows.begin() + 1; row != rows.end(); ++row) {
      if (row->width > 0) edge.others.push_back(cells_from(*row, labels_));
    }
    if (edge.others.empty() || top.width != width_) return;
    std::string sign(sign_of_numeric_labels(edge));
    if (sign.empty() && looks_like_axis(edge)) sign = "has numbers in order, like the points of an axis";
    if (sign.empty() && could_be_sizes(edge)) sign = "is whole where the rest has fractions";
    if (sign.empty() && layout.has_row_labels && corner_names_labels())
      sign = fmt::format("starts with '{}'", printable(top.cells.front().text));
    if (sign.empty()) return;
    doubt(top, fmt::format("it is read as a row, but it {}, so it could be a header", sign),
          fmt::format("Pass {} if it is one, or " OPTION("header=") "no if it holds entries",
                      options_for_header(top, layout.has_header)));
  }

  void check_first_column() const {
    if (width_ < 2) return;
    Edge edge{column(0), {}, rows.front().cells};
    for (std::size_t index = 1; index < rows.front().cells.size(); ++index)
      edge.others.push_back(column(index));
    std::string sign(sign_of_numeric_labels(edge));
    if (sign.empty() && has_header_ && all_whole(edge.cells) && names_labels(header->cells.front().text))
      sign = fmt::format("is named '{}' and has whole numbers", printable(header->cells.front().text));
    if (sign.empty()) return;
    doubt(rows.front(),
          fmt::format("the first column is read as entries, but it {}, so it could label the rows", sign),
          "Pass " OPTION("row_labels=") "yes if it does, or " OPTION("row_labels=") "no if it holds entries");
  }

  void check_row_labels() const {
    const CellLine labels = column(0);
    const bool lacks_corner = has_header_ && header->width < width_;
    if (has_empty_corner() ||
        (lacks_corner && (options.header == true || !all_whole(labels) || all_quoted(labels))))
      return;
    const std::string what =
        fmt::format("the first column, with '{}', is left out as row labels, but it could hold entries",
                    printable(labels.front().text));
    if (!std::all_of(labels.begin(), labels.end(), [](const SampleCell& cell) { return cell.is_number(); })) {
      if (resemble_numbers(labels))
        doubt(rows.front(), what,
              "If it does, write them as plain numbers. If not, pass " OPTION("row_labels=") "yes");
      return;
    }
    // R numbers its rows from 1, and quotes those numbers or names its columns V1, V2 and so on.
    const bool is_from_r =
        count_up(labels) && (!lacks_corner || labels.size() > 2 || header->cells.front().text == "V1");
    const bool has_numeric_header = lacks_corner && header->cells.front().is_number();
    if (!is_from_r && !has_numeric_header)
      doubt(
          rows.front(), what,
          "Pass " OPTION("row_labels=") "no if it does, or " OPTION("row_labels=") "yes if it holds labels");
  }

  /// Files with semicolons come both from countries that group thousands by points and by commas.
  void check_marks() const {
    const char mark = layout.dialect.decimal_mark;
    std::optional<std::pair<const SampleRow*, Text>> grouped;
    for (const SampleRow& row : rows) {
      for (const SampleCell& cell : cells_from(row, labels_)) {
        if (cell.kind != Kind::fraction) continue;
        if (!could_group_thousands(cell.text, mark)) return;
        if (!grouped) grouped = {&row, cell.text};
      }
    }
    if (!grouped) return;
    const Text word = mark == ',' ? "comma" : "point";
    doubt(
        *grouped->first,
        fmt::format("the {} in {} is read as a decimal mark, but it could group thousands", word,
                    grouped->second),
        fmt::format("Pass " OPTION(
                        "decimal=") "{} if it marks decimals, or save the file without thousands separators",
                    word));
  }

  /// Two columns of whole numbers could be one column of numbers with a decimal comma.
  void check_two_columns() const {
    if (layout.dialect.delimiter != ',' || options.delimiter || width_ != 2 || has_header_ ||
        layout.has_row_labels)
      return;
    const CellLine left = column(0);
    const CellLine right = column(1);
    if (!all_whole(left) || !all_whole(right) || right.empty()) return;
    const bool names_one_column = header != nullptr && header->width + header->padding == 1 &&
                                  header->place.number + 1 == rows.front().place.number &&
                                  header->cells.front().text.find(' ') == Text::npos;
    const bool have_three_digits =
        right.size() > 1 &&
        std::all_of(right.begin(), right.end(),
                    [](const SampleCell& cell) { return cell.text.size() == 3; }) &&
        std::all_of(left.begin(), left.end(),
                    [](const SampleCell& cell) { return std::abs(cell.value) < 100; });
    const bool is_unsigned = std::all_of(right.begin(), right.end(),
                                         [](const SampleCell& cell) { return is_digit(cell.text.front()); });
    if (!is_unsigned || !(names_one_column || have_three_digits)) return;
    doubt(rows.front(),
          fmt::format("{},{} is read as two cells, but it could be one number", left.front().text,
                      right.front().text),
          "Pass " OPTION("delimiter=") "comma if it is two, or " OPTION(
              "decimal=") "comma if the comma marks decimals. Thousands separators must be removed");
  }

  const Notify& warn_;
  Index labels_ = layout.has_row_labels ? 1 : 0;
  Index width_ = layout.cols + labels_;
  // A line that is one cell short is a mere title unless the rows have labels.
  bool has_header_ = layout.has_header && (header->width == width_ || layout.has_row_labels);
};

}  // namespace

void warn_of_guesses(const SampleReading& reading, const Notify& warn) {
  GuessChecker(reading, warn).check();
}

std::string describe_doubt(const std::string& name, Index line, Text doubt, Text way_out) {
  return fmt::format("{} is in doubt on line {}: {}. {}", name, line, doubt, way_out);
}

std::string options_for_header(const SampleRow& top, bool title_fits) {
  return title_fits
             ? fmt::format(OPTION("skip_lines=") "{} and " OPTION("header=") "yes", top.place.number - 1)
             : OPTION("header=") "yes";
}

}  // namespace outcore
