#include "io/formats/raw.hpp"
#include "job/option_text.hpp"
#include "job/options.hpp"

namespace outcore {
namespace {

using Text = std::string_view;

/// Makes an option that stores parse(key, text) in a member of a Request, or of one of its parts.
template <class Part, class Member, class Parse>
Option field(Text key, Text value_name, Text help, Member Part::*member, Parse parse) {
  return {{key, value_name, help}, [=](Request& request, Text text) {
            const auto parts = std::tie(request, request.job, request.job.limits, request.job.files);
            std::get<Part&>(parts).*member = parse(key, text);
          }};
}

Options join(Options first, const Options& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

auto count_within(Index least, Index most) {
  return [=](Text key, Text text) { return parse_count(key, text, least, most); };
}

std::filesystem::path parse_path(Text /*key*/, Text text) { return text; }

DType parse_dtype(Text key, Text text) { return all_dtypes.at(parse_choice(key, text, "f32|f64|c64|c128")); }

bool parse_answer(Text key, Text text) { return parse_choice(key, text, "yes|no|true|false") % 2 == 0; }

char parse_delimiter(Text key, Text text) {
  constexpr Text characters = ",;\t |:";
  if (text.size() == 1 && characters.find(text) != Text::npos) return text.front();
  return characters[parse_choice(key, text, "comma|semicolon|tab|space|bar|colon")];
}

char parse_decimal_mark(Text key, Text text) {
  return text == "." || text == "," ? text.front() : ".,"[parse_choice(key, text, "point|comma")];
}

std::vector<Index> parse_shape(Text key, Text text) {
  std::vector<Index> extents = parse_raw_shape(text);
  if (extents.empty())
    fail(ErrorKind::usage, OPTION("{}") " takes a shape such as 100x200 or 100, not '{}'", key, text);
  return extents;
}

}  // namespace

const Options& machine_options() {
  static const Options all{field("gpu_memory", "SIZE", "budget on each GPU (default: most of what is free)",
                                 &Limits::gpu_memory, parse_size),
                           field("host_memory", "SIZE", "budget in RAM (default: most of what is available)",
                                 &Limits::host_memory, parse_size),
                           field("scratch", "DIR", "where tiles spill (default: $TMPDIR, /tmp or /var/tmp)",
                                 &Limits::scratch, parse_path),
                           field("gpus", "N", "GPUs to use; 0 for cores only (default: all)", &Limits::gpus,
                                 count_within(0, 1024)),
                           field("cpus", "N", "cores to use (default: all that the process may)",
                                 &Limits::cpus, count_within(1, 4096))};
  return all;
}

const Options& limit_options() {
  static const Options all =
      join(machine_options(), {field("tile", "N", "rows and columns of a tile (default: from the plan)",
                                     &Limits::tile, count_within(1, Index{1} << 32))});
  return all;
}

const Options& runtime_options() {
  static const Options all =
      join(limit_options(),
           {field("keep_on_gpu", "", "keep the results that later jobs read within the GPU's budget",
                  &Limits::keep_on_gpu, parse_switch)});
  return all;
}

const Options& file_options() {
  using Files = FileOptions;
  static const Options all{
      field("delimiter", "NAME",
            "of text inputs: comma, semicolon, tab, space, bar or colon (default: detected)",
            &Files::delimiter, parse_delimiter),
      field("decimal", "point|comma", "their decimal mark (default: detected)", &Files::decimal_mark,
            parse_decimal_mark),
      field("header", "yes|no", "whether they have a line of column labels (default: detected)",
            &Files::header, parse_answer),
      field("row_labels", "yes|no", "whether each line starts with a label (default: detected)",
            &Files::row_labels, parse_answer),
      field("comments", "yes|no", "whether lines that start with #, % or // are comments (default: yes)",
            &Files::comments, parse_answer),
      field("skip_empty", "yes|no", "whether to leave out empty rows and columns at the edge (default: yes)",
            &Files::skip_empty, parse_answer),
      field("skip_lines", "N", "ignore their first N lines", &Files::skip_lines, count_within(0, 1 << 30)),
      field("raw_shape", "MxN", "the rows and columns of raw binary inputs, or a vector's length",
            &Files::raw_shape, parse_shape),
      field("raw_type", "TYPE", "their entries: f32, i16, bf16, c128 and so on (default: f64)",
            &Files::raw_type, [](Text /*key*/, Text text) { return raw_type_named(text).name(); }),
      field("raw_order", "c|f", "by rows as in C (default), or by columns as in Fortran",
            &Files::raw_by_columns,
            [](Text key, Text text) { return parse_choice(key, text, "c|f|C|F") % 2 == 1; }),
      field("raw_endian", "little|big", "their byte order (default: little)", &Files::raw_big_endian,
            [](Text key, Text text) { return parse_choice(key, text, "little|big") == 1; }),
      field("raw_offset", "BYTES", "where their first entry is", &Files::raw_offset, parse_size)};
  return all;
}

const Options& common_options() {
  static const Options result{
      field("dtype", "TYPE", "f32, f64, c64 or c128 (default: from the inputs)", &Job::dtype, parse_dtype),
      field("verify", "", "check the result against the input", &Job::verify, parse_switch),
      field("labels", "", "start each line of a text output with the input's label for that row",
            &Job::labels, parse_switch)};
  static const Options running{
      field("checkpoint", "DIR", "save the run's progress there, and continue from what is saved",
            &Job::checkpoint, parse_path),
      field("checkpoint_every", "SECONDS", "between saves (default: 60, or more if saves would take over 4%)",
            &Job::checkpoint_every, parse_real),
      field("dry_run", "", "print the plan and stop", &Job::dry_run, parse_switch),
      field("ranks", "N",
            "with " OPTION("dry_run") ": plan for N ranks, each with these budgets, cores and GPUs",
            &Job::ranks, count_within(1, 1024)),
      field("report", "FILE", "write times, traffic, peaks and results as JSON", &Request::report,
            parse_path),
      field("trace", "FILE", "write every task and transfer for Perfetto", &Request::trace, parse_path),
      field("quiet", "", "print errors and warnings only", &Request::quiet, parse_switch)};
  static const Options all = join(join(result, limit_options()), join(running, file_options()));
  return all;
}

}  // namespace outcore
