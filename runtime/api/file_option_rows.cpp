#include "api/file_option_rows.hpp"

#include "api/values.hpp"
#include "io/formats/raw.hpp"

namespace outcore {
namespace {

using Text = std::string_view;

bool parse_answer(Text option, Text text) {
  return choose<bool>(option, text, {{"yes", true}, {"no", false}, {"true", true}, {"false", false}});
}

char parse_delimiter(Text option, Text text) {
  if (text.size() == 1 && Text(",;|: \t").find(text) != Text::npos) return text.front();
  return choose<char>(
      option, text,
      {{"comma", ','}, {"semicolon", ';'}, {"tab", '\t'}, {"space", ' '}, {"bar", '|'}, {"colon", ':'}});
}

char parse_decimal_mark(Text option, Text text) {
  if (text == "." || text == ",") return text.front();
  return choose<char>(option, text, {{"point", '.'}, {"comma", ','}});
}

}  // namespace

std::vector<Option> file_options() {
  return {
      {"delimiter", "NAME", "of text inputs: comma, semicolon, tab, space, bar or colon (default: detected)",
       [](Request& r, Text name, Text text) { r.job.files.delimiter = parse_delimiter(name, text); }},
      {"decimal", "point|comma", "their decimal mark (default: detected)",
       [](Request& r, Text name, Text text) { r.job.files.decimal_mark = parse_decimal_mark(name, text); }},
      {"header", "yes|no", "whether they have a line of column labels (default: detected)",
       [](Request& r, Text name, Text text) { r.job.files.header = parse_answer(name, text); }},
      {"row-labels", "yes|no", "whether each line starts with a label (default: detected)",
       [](Request& r, Text name, Text text) { r.job.files.row_labels = parse_answer(name, text); }},
      {"comments", "yes|no", "whether lines that start with #, % or // are comments (default: yes)",
       [](Request& r, Text name, Text text) { r.job.files.comments = parse_answer(name, text); }},
      {"skip-empty", "yes|no", "whether to leave out empty rows and columns at the edge (default: yes)",
       [](Request& r, Text name, Text text) { r.job.files.skip_empty = parse_answer(name, text); }},
      {"skip-lines", "N", "ignore their first N lines",
       [](Request& r, Text name, Text text) {
         r.job.files.skip_lines = parse_count(name, text, 0, 1 << 30);
       }},
      {"raw-shape", "MxN", "the rows and columns of raw binary inputs, or a vector's length",
       [](Request& r, Text name, Text text) {
         r.job.files.raw_shape = parse_raw_shape(text);
         if (r.job.files.raw_shape.empty())
           fail(ErrorKind::usage, "--{} takes a shape such as 100x200 or 100, not '{}'", name, text);
       }},
      {"raw-type", "TYPE", "their entries: f32, i16, bf16, c128 and so on (default: f64)",
       [](Request& r, Text /*name*/, Text text) { r.job.files.raw_type = raw_type_named(text).name(); }},
      {"raw-order", "c|f", "by rows as in C (default), or by columns as in Fortran",
       [](Request& r, Text name, Text text) {
         r.job.files.raw_by_columns =
             choose<bool>(name, text, {{"c", false}, {"f", true}, {"C", false}, {"F", true}});
       }},
      {"raw-endian", "little|big", "their byte order (default: little)",
       [](Request& r, Text name, Text text) {
         r.job.files.raw_big_endian = choose<bool>(name, text, {{"little", false}, {"big", true}});
       }},
      {"raw-offset", "BYTES", "where their first entry is",
       [](Request& r, Text name, Text text) { r.job.files.raw_offset = parse_size(name, text); }},
  };
}

}  // namespace outcore
