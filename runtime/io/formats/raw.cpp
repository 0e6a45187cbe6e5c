#include "io/formats/raw.hpp"

#include "io/formats/bytes.hpp"
#include "io/formats/entry_points.hpp"
#include "io/formats/stored.hpp"

namespace outcore {
namespace {

/// Applies the words in a name such as a.bin:f32:100x200:f:big:+128.
FileOptions with_words_of(const Location& location, FileOptions options) {
  const std::string words = lower_case(location.item);
  for (std::size_t start = 0, end = 0; start < words.size(); start = end + 1) {
    end = std::min(words.find(':', start), words.size());
    const std::string word = words.substr(start, end - start);
    if (word == "c" || word == "f") {
      options.raw_by_columns = word == "f";
    } else if (word == "little" || word == "big") {
      options.raw_big_endian = word == "big";
    } else if (word.starts_with('+') && whole_number(word.substr(1))) {
      options.raw_offset = whole_number(word.substr(1));
    } else if (const auto shape = parse_raw_shape(word); !shape.empty()) {
      options.raw_shape = shape;
    } else {
      options.raw_type = word;
    }
  }
  return options;
}

}  // namespace

std::vector<Index> parse_raw_shape(std::string_view text) {
  const std::size_t cross = text.find_first_of("xX,");
  const auto rows = whole_number(text.substr(0, cross));
  if (!rows) return {};
  if (cross == std::string_view::npos) return {*rows};
  const auto cols = whole_number(text.substr(cross + 1));
  return cols ? std::vector{*rows, *cols} : std::vector<Index>{};
}

StoredType raw_type_named(std::string_view name) {
  using Kind = StoredType::Kind;
  for (const auto& [prefix, kind] : {std::pair{"f", Kind::real},
                                     {"c", Kind::complex},
                                     {"bf", Kind::bfloat},
                                     {"i", Kind::signed_integer},
                                     {"u", Kind::unsigned_integer}}) {
    for (const Bytes size : {1, 2, 4, 8, 16}) {
      const StoredType type{kind, size};
      if (type.is_supported() && (name == type.name() || name == fmt::format("{}{}", prefix, 8 * size)))
        return type;
    }
  }
  fail(ErrorKind::usage,
       "'{}' is no type of raw entries. Those are f16, bf16, f32, f64, c64, c128, i8 to i64 and u8 to u64",
       printable(name));
}

std::shared_ptr<const Source> open_raw(const OpenRequest& opening) {
  const Location& location = opening.location;
  File file = File::open_input(location.file);
  const FileOptions options = with_words_of(location, opening.options);
  StoredType type = raw_type_named(options.raw_type);
  type.swapped = options.raw_big_endian;
  if (options.raw_shape.empty()) {
    fail(ErrorKind::usage,
         "{0} is taken as raw binary, which does not record its shape. Describe it, as in {0}:f32:100x200 or "
         "with " OPTION("raw_type") " and " OPTION("raw_shape") ". If it is text, pass " OPTION("delimiter"),
         location.file.string());
  }
  const Bytes offset = options.raw_offset.value_or(0);
  if (offset < 0 || *std::min_element(options.raw_shape.begin(), options.raw_shape.end()) < 0)
    fail(ErrorKind::usage, "the raw shape and offset of {} must not be negative", location.name);
  const SourceInfo info =
      describe_array(location.name, "raw binary", options.raw_shape, type, !options.raw_by_columns);
  // The size is the only evidence that the description is right.
  if (options.raw_offset ? file.size() - offset < info.bytes : file.size() != info.bytes) {
    fail(ErrorKind::input,
         "{} has {} bytes, but {} x {} {} takes {} from byte {} on. Check the type and the shape, and "
         "give " OPTION("raw_offset") " if the file holds more than the matrix",
         location.file.string(), file.size(), info.shape.rows, info.shape.cols, info.stored_type, info.bytes,
         offset);
  }
  return source_in_place(std::move(file), info, Storage::full(info, type, offset));
}

std::shared_ptr<Sink> prepare_raw(const Location& location, const SinkForm& form) {
  const std::string order = lower_case(location.item);
  if (!order.empty() && order != "c" && order != "f") {
    fail(ErrorKind::usage,
         "cannot write {}: only :c or :f may follow a raw output. " OPTION("dtype") " sets its type",
         location.name);
  }
  return sink_in_place(location, describe_sink(location, "raw binary", form, order != "f"),
                       {[](const File& /*file*/) { return Bytes{0}; }});
}

}  // namespace outcore
