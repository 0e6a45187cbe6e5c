#include <atomic>

#include "io/formats/bytes.hpp"
#include "io/formats/compression.hpp"
#include "io/formats/entry_points.hpp"
#include "io/formats/stored.hpp"
#include "io/formats/text_labels.hpp"
#include "io/formats/text_layout.hpp"
#include "io/formats/text_omissions.hpp"
#include "io/formats/text_sink.hpp"

// Delimited text has a row of the matrix on each line.

namespace outcore {
namespace {

using Text = std::string_view;

bool has_imaginary_unit(Text line, const TextLayout& layout) {
  line = without_comment(line, layout.dialect);
  if (layout.has_row_labels) {
    const Text label = Cells(line, layout.dialect).take().text;
    line.remove_prefix(label.data() + label.size() - line.data());
  }
  for (std::size_t at = line.find('i', 1); at != Text::npos; at = line.find('i', at + 1)) {
    // The i of inf or infinity is not an imaginary unit.
    if (const Text next = line.substr(at + 1, 1); next != "n" && next != "t") return true;
  }
  return line.find('j') != Text::npos;
}

std::string describe(const TextLayout& layout) {
  const char delimiter = layout.dialect.delimiter;
  const std::string parting =
      delimiter == ' ' ? "spaces" : (delimiter == '\t' ? "tabs" : fmt::format("'{}'", delimiter));
  return fmt::format("text parted by {}{}{}{}, from line {}", parting,
                     layout.dialect.decimal_mark == ',' ? ", with decimal commas" : "",
                     layout.has_header ? ", with a header" : "",
                     layout.has_row_labels ? ", with row labels" : "", layout.start.number);
}

class RowParser {
 public:
  RowParser(std::string name, TextLayout layout, bool is_complex)
      : name_(std::move(name)), layout_(std::move(layout)), is_complex_(is_complex) {}

  void operator()(const LineReader& reader, Index row, NumberWriter& numbers) const {
    Cells cells(without_comment(reader.line(), layout_.dialect), layout_.dialect);
    if (layout_.has_row_labels) cells.take();
    for (Index col = 0; col < layout_.cols; ++col) {
      double real = 0;
      double imaginary = 0;
      if (!cells.take_plain(real)) {
        if (cells.done()) refuse_width(reader);
        const Text cell = cells.take().text;
        const auto number = parse_number(cell, layout_.dialect.decimal_mark);
        if (!number || (number->imag() != 0 && !is_complex_)) refuse_cell(reader, cell, row, col);
        real = number->real();
        imaginary = number->imag();
      }
      numbers.put(real);
      if (is_complex_) numbers.put(imaginary);
    }
    while (!cells.done()) {
      if (!cells.take().text.empty()) refuse_width(reader);
    }
  }

 private:
  void refuse_line_break(const LineReader& reader) const {
    if (!ends_inside_quotes(reader.line()) && !layout_.is_joined_row(reader.place())) return;
    fail(ErrorKind::input,
         "{} has a quoted cell on line {} that is not on that line alone. Each row must be one line: remove "
         "the line break from the cell, or close its quote",
         name_, reader.place().number);
  }

  [[noreturn]] void refuse_width(const LineReader& reader) const {
    refuse_line_break(reader);
    Index width = 0;
    for (Cells cells(without_comment(reader.line(), layout_.dialect), layout_.dialect); !cells.done();
         cells.take())
      ++width;
    fail(ErrorKind::input,
         "{} has {} cell{} on line {}, but {} on line {}, as {}. Every row must be as long: complete or "
         "remove that line, or see " OPTION("skip_lines") ", " OPTION("header") ", " OPTION(
             "delimiter") " and " OPTION("decimal"),
         name_, width, width == 1 ? "" : "s", reader.place().number,
         layout_.cols + (layout_.has_row_labels ? 1 : 0), layout_.widest_line, describe(layout_));
  }

  [[noreturn]] void refuse_cell(const LineReader& reader, Text cell, Index row, Index col) const {
    refuse_line_break(reader);
    const std::string place = fmt::format("line {} (row {}, column {})", reader.place().number, row, col);
    if (is_empty_row(reader.line(), layout_.dialect.delimiter))
      fail(ErrorKind::input, "{} has only empty cells on {}. Fill them in, or remove that line", name_,
           place);
    if (is_missing(cell)) {
      fail(ErrorKind::input,
           "{} has {} on {}. A matrix needs every entry: fill it in, or remove its row or column", name_,
           cell.empty() ? "an empty cell" : fmt::format("the missing value {}", printable(cell)), place);
    }
    Text way_out = "Correct it, or remove its row or column";
    if (col == 0 && !layout_.has_row_labels)
      way_out = "Correct it, or pass " OPTION("row_labels=") "yes if each line starts with a label";
    if (row == 0)
      way_out = "Correct it, or pass " OPTION("header=") "yes, " OPTION("row_labels=") "yes or " OPTION(
          "skip_lines") " if it is a label or a title";
    if (cell.find_first_not_of("+-0123456789.,;' \t") == Text::npos)
      way_out = "Use one decimal mark and no thousands separators, or see " OPTION("decimal") " and " OPTION(
          "delimiter");
    fail(ErrorKind::input, "{} has '{}' on {}, which is not a number. {}", name_, printable(cell), place,
         way_out);
  }

  std::string name_;
  TextLayout layout_;
  bool is_complex_;
};

TextFile text_file_of(const OpenRequest& opening) {
  return {opening.location.file, opening.pass, opening.options.comments.value_or(true)};
}

SourcePtr read_delimited(TextFile file, const OpenRequest& opening) {
  const auto text = std::make_shared<const TextFile>(std::move(file));
  const TextLayout layout = find_layout(*text, opening.options, opening.pass.warn);
  std::atomic<bool> is_complex = false;
  Omissions omissions(*text, layout, opening.options);
  const LineIndex index = index_lines(*text, layout.start, layout.line_bytes, opening.pass,
                                      [&](Text line, Index position, bool is_record) {
                                        if (!is_record || is_empty_row(line, layout.dialect.delimiter)) {
                                          omissions.note(line, position);
                                          return false;
                                        }
                                        if (!is_complex && has_imaginary_unit(line, layout))
                                          is_complex = true;
                                        return true;
                                      });
  omissions.report(index, opening.pass.warn);

  const StoredType type = StoredType::of(is_complex ? DType::c128 : DType::f64);
  const bool is_vector = layout.cols == 1 && index.records > 1;
  SourceInfo info = describe_array(
      opening.location.name, describe(layout),
      is_vector ? std::vector{index.records} : std::vector{index.records, layout.cols}, type, true);
  info.scratch = info.bytes;
  info.row_labels = row_labels_in(text, layout);
  info.column_labels = column_labels_in(layout);
  const auto stage = [text, index, row_bytes = layout.cols * type.size,
                      parser = RowParser(info.name, layout, is_complex)](const File& scratch,
                                                                         const PassContext& pass) {
    stage_records(
        *text, index, scratch, [&](Index row) { return row * row_bytes; }, pass, parser);
  };
  return source_through_scratch(info, Storage::full(info, type), stage);
}

}  // namespace

SourcePtr open_text(const OpenRequest& opening) { return read_delimited(text_file_of(opening), opening); }

SourcePtr open_any_text(const OpenRequest& opening) {
  TextFile text = text_file_of(opening);
  std::string start(std::min<Index>(text.size(), 100), '\0');
  text.read(0, start.data(), std::ssize(start));
  if (lower_case(start).find("%matrixmarket") == Text::npos) return read_delimited(std::move(text), opening);
  return read_matrix_market(std::move(text), opening.location);
}

std::shared_ptr<Sink> prepare_text(const Location& location, const SinkForm& form) {
  std::string name = lower_case(location.name);
  name.resize(name.size() - compression_suffix(name).size());
  const char delimiter = name.ends_with(".csv") ? ',' : (name.ends_with(".txt") ? ' ' : '\t');
  SourceInfo info = describe_sink(location, "text", form);
  if (form.shows_labels) info.row_labels = form.row_labels;
  return sink_through_scratch(std::move(info),
                              {.per_line = form.is_vector ? 1 : form.shape.cols, .delimiter = delimiter});
}

}  // namespace outcore
