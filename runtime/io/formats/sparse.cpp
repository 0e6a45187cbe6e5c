#include "io/formats/sparse.hpp"

#include <cmath>

#include "io/formats/scatter.hpp"
#include "io/formats/stored.hpp"

namespace outcore {

void refuse_sparse(const std::string& name, std::string_view cause) {
  fail(ErrorKind::input, "{} is a damaged sparse matrix: {}. Copy or save it again", name, cause);
}

SourceInfo describe_sparse_part(const std::string& name, Index length, StoredType type) {
  SourceInfo info = describe_array(name, "", {1}, type, false);
  info.shape.rows = length;
  info.bytes = length * type.size;
  return info;
}

SourcePtr sparse_source(SourceInfo info, ListEntries list) {
  const bool has_two_parts = is_complex(info.dtype);
  const Storage storage = Storage::full(info, StoredType::of(has_two_parts ? DType::c128 : DType::f64));
  info.scratch = info.shape.rows * info.shape.cols * storage.array.type.size;
  const auto stage = [info, storage, has_two_parts, list = std::move(list)](const File& scratch,
                                                                            const PassContext& pass) {
    const Shape shape = info.is_vector ? Shape{1, info.shape.rows} : info.shape;
    Scatter scatter(scratch, std::min(pass.memory / 2, 64 * MiB));
    Index count = 0;
    list(pass, [&](Index row, Index col, Scalar value) {
      if (++count % 65536 == 0) pass.cancellation.check();
      if (row < 0 || row >= shape.rows || col < 0 || col >= shape.cols) {
        refuse_sparse(info.name, fmt::format("it has an entry at row {}, column {}, outside its {} x {}", row,
                                             col, shape.rows, shape.cols));
      }
      if (info.row_major || info.is_vector) std::swap(row, col);
      scatter.add(storage.array.position(row, col), value.real());
      if (has_two_parts) scatter.add(storage.array.position(row, col) + Bytes{sizeof(double)}, value.imag());
    });
    scatter.flush();
  };
  return source_through_scratch(std::move(info), storage, stage);
}

NumberReader::NumberReader(SourcePtr vector, const PassContext& pass)
    : vector_(std::move(vector)), buffer_(std::clamp<Index>(pass.memory / 256, 64, 4096)) {
  if (!vector_->info().is_vector) refuse_sparse(vector_->info().name, "that array is not a vector");
  vector_->prepare(pass);
  vector_->check_copy(pass);
}

Scalar NumberReader::next() {
  if (taken_ == size())
    refuse_sparse(vector_->info().name, fmt::format("that array ends after {} numbers", size()));
  const Index at = taken_ % std::ssize(buffer_);
  if (at == 0) {
    const Index count = std::min(std::ssize(buffer_), size() - taken_);
    vector_->read(TileView::packed(buffer_.data(), DType::c128, {count, 1}, taken_));
  }
  ++taken_;
  return buffer_[at];
}

Index NumberReader::next_index() {
  const double value = next().real();
  if (!(std::abs(value) < 0x1p53) || std::trunc(value) != value)
    refuse_sparse(vector_->info().name, fmt::format("that array has {}, which is no index", value));
  return static_cast<Index>(value);
}

void CompressedPlaces::for_each(const PassContext& pass,
                                const std::function<void(Index, Index)>& visit) const {
  NumberReader starts(pointers, pass);
  NumberReader places(indices, pass);
  if (starts.size() != lines + 1)
    refuse_sparse(name, fmt::format("its shape needs {} pointers, and it has {}", lines + 1, starts.size()));
  if (starts.next_index() != 0) refuse_sparse(name, "its pointers do not start at 0");
  for (Index line = 0, at = 0; line < lines; ++line) {
    const Index end = starts.next_index();
    if (end < at) refuse_sparse(name, "its pointers do not ascend");
    for (; at < end; ++at) visit(line, places.next_index());
    if (line % 1024 == 0) pass.progress(static_cast<double>(line) / static_cast<double>(lines));
  }
}

SourcePtr compressed_source(SourceInfo info, bool by_rows, SourcePtr pointers, SourcePtr indices,
                            SourcePtr values) {
  const Index rows = info.is_vector ? 1 : info.shape.rows;
  const CompressedPlaces places{info.name, by_rows ? rows : info.shape.cols, std::move(pointers),
                                std::move(indices)};
  return sparse_source(std::move(info), [places, by_rows, values = std::move(values)](const PassContext& pass,
                                                                                      const AddEntry& add) {
    NumberReader numbers(values, pass);
    places.for_each(pass, [&](Index line, Index index) {
      add(by_rows ? line : index, by_rows ? index : line, numbers.next());
    });
  });
}

}  // namespace outcore
