#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "io/formats/bytes.hpp"
#include "io/formats/cells.hpp"
#include "io/formats/entry_points.hpp"
#include "io/formats/lines.hpp"
#include "io/formats/scatter.hpp"
#include "io/formats/stored.hpp"
#include "io/formats/text_sink.hpp"

// A file has a banner, a line of sizes, and an entry on each line: by columns, or after its row and column.

namespace outcore {
namespace {

using Text = std::string_view;

constexpr Bytes longest_header = 16 * MiB;

class MatrixMarket {
 public:
  MatrixMarket(TextFile text, const Location& location) : text_(std::move(text)) {
    LineReader reader(text_, {}, std::min(text_.size(), longest_header));
    if (text_.size() == 0) fail(ErrorKind::input, "{} is empty. Copy or save it again", text_.name());
    read_banner(reader);
    while (reader.next() && text_.is_ignored(reader.line())) continue;
    if (text_.is_ignored(reader.line())) {
      fail(ErrorKind::input,
           "{} has no line of sizes within the limit of {}: it is truncated, or all comments", text_.name(),
           format_bytes(longest_header));
    }
    read_sizes(reader, location.name);
    start_ = reader.next_place();
  }

  [[nodiscard]] const SourceInfo& info() const { return info_; }
  [[nodiscard]] const Storage& storage() const { return storage_; }

  void stage(const File& scratch, const PassContext& pass) const {
    is_coordinate_ ? stage_coordinates(scratch, pass) : stage_array(scratch, pass);
  }

 private:
  [[noreturn]] void refuse(const LineReader& reader, Text cause) const {
    fail(ErrorKind::input, "{} has '{}' on line {}: {}", text_.name(), printable(reader.line(), 80),
         reader.place().number, cause);
  }

  void read_banner(LineReader& reader) {
    while (reader.next() && Cells(reader.line(), {}).done()) continue;
    const std::string banner = lower_case(reader.line().substr(0, 200));
    Cells words(banner, {});
    const auto choose = [&](std::initializer_list<Text> choices) {
      const auto* const choice = std::find(choices.begin(), choices.end(), words.take().text);
      if (choice != choices.end()) return choice - choices.begin();
      refuse(reader,
             fmt::format("expected {} in a banner such as '%%MatrixMarket matrix coordinate real general'",
                         fmt::join(choices.begin(), choices.end(), " or ")));
    };
    choose({"%%matrixmarket", "%matrixmarket"});
    choose({"matrix"});
    is_coordinate_ = choose({"array", "coordinate"}) == 1;
    const auto field = choose({"pattern", "complex", "real", "double", "integer", "unsigned-integer"});
    parts_ = field == 0 ? 0 : (field == 1 ? 2 : 1);
    storage_.symmetry =
        static_cast<Symmetry>(choose({"general", "symmetric", "skew-symmetric", "hermitian"}));
    if (parts_ == 0 && !is_coordinate_)
      refuse(reader, "a pattern has no values, so it needs the coordinate format");
    for (Cells all(banner, {}); !all.done();) {
      const Text word = all.take().text;
      if (word.find("matrix") == Text::npos) info_.format += fmt::format(" {}", printable(word));
    }
  }

  void read_sizes(const LineReader& reader, const std::string& name) {
    Cells cells(reader.line(), {});
    const auto rows = whole_number(cells.take().text);
    const auto cols = whole_number(cells.take().text);
    const auto entries = is_coordinate_ ? whole_number(cells.take().text) : 0;
    if (!rows || !cols || !entries || !cells.done())
      refuse(reader, is_coordinate_ ? "expected the numbers of rows, columns and entries"
                                    : "expected the numbers of rows and columns");
    const StoredType type = StoredType::of(parts_ == 2 ? DType::c128 : DType::f64);
    info_ = describe_array(name, "Matrix Market," + info_.format, {*rows, *cols}, type, false);
    storage_.array = {0, *rows, type};
    Index stored = *rows * *cols;
    const bool skew = storage_.symmetry == Symmetry::skew;
    if (storage_.symmetry != Symmetry::general) {
      if (rows != cols) refuse(reader, "a matrix with a symmetry must be square");
      // The lower triangle is by columns. Without a diagonal it starts at row 1, after an unused entry.
      storage_.array = {0, *rows - (skew ? 1 : 0), type, -1};
      stored = *rows * (*rows + (skew ? -1 : 1)) / 2;
      info_.is_hermitian = parts_ < 2 && !skew;
    }
    info_.scratch = (stored + (skew ? 1 : 0)) * type.size;
    entries_ = is_coordinate_ ? *entries : stored;
    // This check keeps a damaged size from claiming the whole disk first.
    if (entries_ > text_.size() / 2) {
      refuse(reader,
             fmt::format("that makes {} entries, which {} bytes cannot hold. Copy or save the file again",
                         entries_, text_.size()));
    }
  }

  /// Parses the rest of a line as one entry.
  Scalar take_value(const LineReader& reader, Cells& cells) const {
    std::array<double, 2> parts{1, 0};
    const auto refuse_count = [&] {
      constexpr std::array<Text, 3> values{"no value", "one value", "a real and an imaginary part"};
      refuse(reader, fmt::format("by the banner, each entry has {}{}",
                                 is_coordinate_ ? "a row, a column and " : "", values.at(parts_)));
    };
    for (int part = 0; part < parts_; ++part) {
      if (cells.take_plain(parts[part])) continue;
      if (cells.done()) refuse_count();
      const Text cell = cells.take().text;
      const auto number = parse_number(cell, '.');
      if (!number || number->imag() != 0)
        refuse(reader, fmt::format("'{}' is not a number", printable(cell)));
      parts[part] = number->real();
    }
    if (!cells.done() && !text_.is_ignored(cells.take().text)) refuse_count();
    return {parts[0], parts[1]};
  }

  void check_count(Index found) const {
    if (found == entries_) return;
    fail(ErrorKind::input, "{} {}: line {} announces {} entries, and {} lines follow. Copy or save it again",
         text_.name(), found < entries_ ? "is truncated" : "is too long", start_.number - 1, entries_, found);
  }

  void stage_array(const File& scratch, const PassContext& pass) const {
    PassContext scanning = pass;
    scanning.progress = [](double /*fraction*/) {};
    const LineIndex index = index_lines(text_, start_, 0, scanning, [](auto... /*line*/) { return true; });
    check_count(index.records);
    const Bytes entry_bytes = storage_.array.type.size;
    const Index unused = storage_.symmetry == Symmetry::skew ? 1 : 0;
    const auto offset_of = [&](Index record) { return (unused + record) * entry_bytes; };
    stage_records(text_, index, scratch, offset_of, pass,
                  [&](const LineReader& reader, Index /*record*/, NumberWriter& numbers) {
                    Cells cells(reader.line(), {});
                    const Scalar value = take_value(reader, cells);
                    numbers.put(value.real());
                    if (parts_ == 2) numbers.put(value.imag());
                  });
  }

  Index take_index(const LineReader& reader, Cells& cells, Index extent, Text what) const {
    double index = 0;
    if (!cells.take_plain(index) || !(index >= 1 && index <= static_cast<double>(extent)) ||
        static_cast<double>(static_cast<Index>(index)) != index)
      refuse(reader, fmt::format("its {} must be a whole number from 1 to {}", what, extent));
    return static_cast<Index>(index) - 1;
  }

  // One thread does this, so that the sum of duplicates rounds the same way every time.
  void stage_coordinates(const File& scratch, const PassContext& pass) const {
    const Symmetry symmetry = storage_.symmetry;
    LineReader reader(text_, start_, text_.size(), std::clamp(pass.memory / 4, 4 * KiB, 128 * KiB));
    Scatter scatter(scratch, std::min(pass.memory, 96 * entries_));
    std::optional<bool> lists_upper;
    Index found = 0;
    while (reader.next()) {
      if (reader.place().number % 65536 == 0) {
        pass.cancellation.check();
        pass.progress(static_cast<double>(reader.place().position) / static_cast<double>(text_.size()));
      }
      if (text_.is_ignored(reader.line())) continue;
      ++found;
      Cells cells(reader.line(), {});
      Index row = take_index(reader, cells, info_.shape.rows, "row");
      Index col = take_index(reader, cells, info_.shape.cols, "column");
      Scalar value = take_value(reader, cells);
      if (symmetry == Symmetry::skew && row == col) {
        if (value == 0.0) continue;
        refuse(reader, "a skew-symmetric matrix has zeros on its diagonal");
      }
      if (symmetry != Symmetry::general && row != col) {
        if (lists_upper == (row > col))
          refuse(reader,
                 "the file lists both triangles, though one follows from the other. Keep one, or put "
                 "'general' in the banner");
        lists_upper = row < col;
        if (row < col) {
          std::swap(row, col);
          value = symmetry == Symmetry::hermitian ? std::conj(value)
                                                  : (symmetry == Symmetry::skew ? -value : value);
        }
      }
      const Bytes position = storage_.array.position(row, col);
      scatter.add(position, value.real());
      if (parts_ == 2) scatter.add(position + Bytes{sizeof(double)}, value.imag());
    }
    check_count(found);
    scatter.flush();
    text_.check_copy(pass);
  }

  TextFile text_;
  bool is_coordinate_ = false;
  int parts_ = 1;  // A value consists of this many numbers.
  Index entries_ = 0;
  LinePlace start_;
  SourceInfo info_;
  Storage storage_;
};

}  // namespace

SourcePtr read_matrix_market(TextFile text, const Location& location) {
  const auto file = std::make_shared<const MatrixMarket>(std::move(text), location);
  return source_through_scratch(
      file->info(), file->storage(),
      [file](const File& scratch, const PassContext& pass) { file->stage(scratch, pass); });
}

SourcePtr open_matrix_market(const OpenRequest& opening) {
  return read_matrix_market({opening.location.file, opening.pass}, opening.location);
}

std::shared_ptr<Sink> prepare_matrix_market(const Location& location, const SinkForm& form) {
  const Shape shape = form.is_vector ? Shape{form.extents().front(), 1} : form.shape;
  const std::string header = fmt::format("%%MatrixMarket matrix array {} general\n{} {}\n",
                                         is_complex(form.dtype) ? "complex" : "real", shape.rows, shape.cols);
  return sink_through_scratch(describe_sink(location, "Matrix Market", form, false),
                              {.header = header, .parts_apart = true});
}

}  // namespace outcore
