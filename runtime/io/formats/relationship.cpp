#include <cmath>

#include "io/formats/bytes.hpp"
#include "io/formats/cells.hpp"
#include "io/formats/entry_points.hpp"
#include "io/formats/id_list.hpp"
#include "io/formats/stored.hpp"

// GCTA and PLINK write a relationship matrix by rows: as a lower triangle, as a square, or as a square with
// zeros above the diagonal. The lower triangle by rows is the upper by columns.

namespace outcore {
namespace {

enum class Layout : std::uint8_t { triangle, square, half_filled_square };

constexpr Index triangle_entries(Index order) { return order * (order + 1) / 2; }

std::optional<Index> order_of_triangle(Index entries) {
  const auto order = static_cast<Index>(std::sqrt(2 * static_cast<double>(entries)));
  return order > 0 && triangle_entries(order) == entries ? std::optional(order) : std::nullopt;
}

std::optional<IdList> ids_of(const OpenRequest& opening, std::string_view kind) {
  return IdList::open(id_list_beside(opening.location.file, kind), opening.pass);
}

/// A triangle that lacks its last rows is still a triangle, so only the list of samples shows the loss.
void check_against_ids(const std::string& name, Index order, const IdList& ids) {
  if (ids.size() == order) return;
  fail(ErrorKind::input,
       "{} has the triangle of {} samples, but {} lists {}. {}. If that list belongs to another matrix, "
       "rename it",
       name, order, ids.name(), ids.size(),
       order < ids.size()
           ? "The matrix is truncated, or lacks a part: copy it again, or join all its parts in order"
           : "The list is truncated, or the matrix is not a float32 triangle: make both again");
}

struct Relationships {
  Relationships(const std::string& name, std::string_view format, Index order, StoredType type, Layout layout,
                const std::optional<IdList>& ids)
      : info(describe_array(
            name, fmt::format("{}, {}", format, layout == Layout::square ? "square" : "one triangle"),
            {order, order}, type, layout == Layout::square)),
        storage(Storage::full(info, type)) {
    if (ids) check_against_ids(name, order, *ids);
    if (ids) info.row_labels = info.column_labels = ids->sample_labels();
    if (layout == Layout::square) return;
    info.is_hermitian = true;
    storage.symmetry = Symmetry::symmetric;
    if (layout == Layout::half_filled_square) return;
    info.bytes = triangle_entries(order) * type.size;
    storage.array = {.type = type, .growth = 1};
  }

  SourceInfo info;
  Storage storage;
};

[[noreturn]] void refuse(const TextFile& text, const LineReader& reader, std::string_view cause) {
  fail(ErrorKind::input, "{} has '{}' on line {}: {}", text.name(), printable(reader.line(), 60),
       reader.place().number, cause);
}

/// Calls take(number) for each cell of the reader's line, and returns their count.
template <class Take>
Index for_each_number(const TextFile& text, const LineReader& reader, Take take) {
  Index count = 0;
  for (Cells cells(reader.line(), {}); !cells.done(); ++count) {
    double value = 0;
    if (!cells.take_plain(value))
      refuse(text, reader, fmt::format("'{}' is not a number", printable(cells.take().text)));
    take(value);
  }
  return count;
}

/// A text file whose lines have been counted, and a reader that is on the first of them.
struct CountedText {
  explicit CountedText(const OpenRequest& opening)
      : text(opening.location.file, opening.pass),
        index(index_lines(text, {}, 0, opening.pass, [](auto... /*line*/) { return true; })),
        first(text, {}, text.size()) {
    if (index.records == 0) fail(ErrorKind::input, "{} is empty. Copy or save it again", text.name());
    while (first.next() && text.is_ignored(first.line())) continue;
    // PLINK and GCTA end every line, so a last line without a line break may have lost digits.
    char last = 0;
    text.read(text.size() - 1, &last, 1);
    if (is_digit(last) || last == '.') {
      opening.pass.warn(
          fmt::format("{} does not end with a line break, so its last number may be cut short", text.name()));
    }
  }

  TextFile text;
  LineIndex index;
  LineReader first;
};

SourcePtr staged(Relationships matrix, const Stage& stage) {
  matrix.info.scratch = matrix.info.bytes;
  return source_through_scratch(std::move(matrix.info), matrix.storage, stage);
}

bool has_zeros_above_diagonal(const File& file, StoredType type, Index order) {
  std::vector<double> row(order);
  BinaryArray{0, order, type}.read(file, TileView::packed(row.data(), DType::f64, {order, 1}));
  return std::count(row.begin() + 1, row.end(), 0.0) == order - 1;
}

}  // namespace

SourcePtr open_grm(const OpenRequest& opening) {
  const std::string& name = opening.location.name;
  File file = File::open_input(opening.location.file);
  const StoredType type = StoredType::of(DType::f32);
  const auto order = order_of_triangle(file.size() / type.size);
  if (!order || file.size() % type.size != 0) {
    fail(ErrorKind::input,
         "{} is truncated, or is no relationship matrix: its {} bytes are not the 4 n (n + 1) / 2 of a "
         "float32 triangle. Copy or save it again",
         name, file.size());
  }
  const Relationships matrix(name, "GRM", *order, type, Layout::triangle, ids_of(opening, ".grm"));
  return source_in_place(std::move(file), matrix.info, matrix.storage);
}

// Each line has a row, a column, a count of variants and an entry.
SourcePtr open_grm_list(const OpenRequest& opening) {
  const auto file = std::make_shared<const CountedText>(opening);
  const auto order = order_of_triangle(file->index.records);
  if (!order) {
    fail(ErrorKind::input,
         "{} is truncated, or is no full list of relationships: its {} lines are not the n (n + 1) / 2 of a "
         "triangle. Copy or save it again",
         opening.location.name, file->index.records);
  }
  const auto parse = [file](const LineReader& reader, Index entry, NumberWriter& numbers) {
    std::array<double, 4> cells{};
    std::size_t at = 0;
    if (for_each_number(file->text, reader, [&](double value) { cells.at(at++ % 4) = value; }) != 4)
      refuse(file->text, reader, "each line has a row, a column, a count of variants and an entry");
    const auto row = static_cast<Index>((std::sqrt(8 * static_cast<double>(entry) + 1) - 1) / 2);
    const Index col = entry - triangle_entries(row);
    if (cells[0] != static_cast<double>(row + 1) || cells[1] != static_cast<double>(col + 1))
      refuse(file->text, reader,
             fmt::format("the lower triangle by rows has row {}, column {} there", row + 1, col + 1));
    numbers.put(cells[3]);
  };
  const StoredType type = StoredType::of(DType::f64);
  return staged({opening.location.name, "GRM list", *order, type, Layout::triangle, ids_of(opening, ".grm")},
                [file, parse, type](const File& scratch, const PassContext& pass) {
                  stage_records(
                      file->text, file->index, scratch, [&](Index entry) { return entry * type.size; }, pass,
                      parse);
                });
}

SourcePtr open_rel(const OpenRequest& opening) {
  const auto file = std::make_shared<const CountedText>(opening);
  const Index order = file->index.records;
  Index seen = 0;
  bool has_upper = false;
  const Index width =
      for_each_number(file->text, file->first, [&](double value) { has_upper |= seen++ > 0 && value != 0; });
  if (width != 1 && width != order) {
    fail(ErrorKind::input,
         "{} is truncated, or is not square: it has {} rows, and {} numbers in the first. Copy or save it "
         "again",
         opening.location.name, order, width);
  }
  const Layout layout =
      width == 1 ? Layout::triangle : (has_upper ? Layout::square : Layout::half_filled_square);
  const Relationships matrix(opening.location.name, "PLINK .rel", order, StoredType::of(DType::f64), layout,
                             ids_of(opening, ".rel"));
  const auto parse = [file, width](const LineReader& reader, Index row, NumberWriter& numbers) {
    const Index wanted = width == 1 ? row + 1 : width;
    const Index found = for_each_number(file->text, reader, [&](double value) { numbers.put(value); });
    if (found != wanted)
      refuse(file->text, reader, fmt::format("that row has {} numbers, and needs {}", found, wanted));
  };
  return staged(
      matrix, [file, parse, array = matrix.storage.array](const File& scratch, const PassContext& pass) {
        stage_records(
            file->text, file->index, scratch, [&](Index row) { return array.position(0, row); }, pass, parse);
      });
}

// The four combinations of a layout and a type have different sizes, but only the list gives the order.
SourcePtr open_rel_bin(const OpenRequest& opening) {
  const std::string& name = opening.location.name;
  File file = File::open_input(opening.location.file);
  const std::optional<IdList> ids = ids_of(opening, ".rel");
  if (!ids) {
    fail(ErrorKind::input,
         "cannot read {0}: {1}, which gives its order, is missing. Put that file beside it, or for a square "
         "matrix "
         "give the type and the shape, as in {0}:f64:100x100",
         name, id_list_beside(opening.location.file, ".rel"));
  }
  const Index order = ids->size();
  for (const StoredType type : {StoredType::of(DType::f64), StoredType::of(DType::f32)}) {
    const bool is_triangle = file.size() == triangle_entries(order) * type.size;
    if (!is_triangle && file.size() != order * order * type.size) continue;
    const Layout layout = is_triangle                                   ? Layout::triangle
                          : has_zeros_above_diagonal(file, type, order) ? Layout::half_filled_square
                                                                        : Layout::square;
    const Relationships matrix(name, "PLINK .rel.bin", order, type, layout, ids);
    return source_in_place(std::move(file), matrix.info, matrix.storage);
  }
  fail(
      ErrorKind::input,
      "{} is truncated, or does not belong to {}: its {} bytes are neither the square nor the triangle of {} "
      "samples, in float64 or float32. Copy or save both again",
      name, ids->name(), file.size(), order);
}

}  // namespace outcore
