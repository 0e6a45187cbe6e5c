#include "io/npy.hpp"

#include <optional>

#include "io/limits.hpp"
#include "io/npy_header.hpp"
#include "support/pending_file.hpp"

namespace outcore {
namespace {

SourceInfo describe(const std::string& name, const NpyHeader& header) {
  const std::size_t dimensions = header.shape.size();
  if (dimensions != 1 && dimensions != 2) {
    fail(ErrorKind::input, "{} has {} dimensions, and a matrix has 2 (a vector 1): reshape it", name,
         dimensions);
  }
  const Shape shape{header.shape[0], dimensions == 2 ? header.shape[1] : 1};
  check_size_limits(name, shape);
  return {.name = name,
          .format = fmt::format("npy {}.0", header.version),
          .shape = shape,
          .is_vector = dimensions == 1,
          .stored_type = header.type.name(),
          .dtype = header.type.default_dtype(),
          .epsilon = header.type.epsilon(),
          .bytes = shape.rows * shape.cols * header.type.size,
          .row_major = !header.fortran_order && shape.cols > 1};
}

BinaryArray array_of(const NpyHeader& header, const SourceInfo& info) {
  return {header.data_offset, info.row_major ? info.shape.cols : info.shape.rows, header.type};
}

class NpySource final : public Source {
 public:
  explicit NpySource(const std::filesystem::path& path) : file_(File::open_input(path)) {
    const NpyHeader header = read_npy_header(file_);
    info_ = describe(path, header);
    array_ = array_of(header, info_);
    if (const Bytes expected = header.data_offset + info_.bytes; file_.size() < expected) {
      fail(ErrorKind::input,
           "{} is truncated: expected {} bytes ({} of header and {} of data for {} x {} {}), found {} ({} of "
           "data). "
           "Copy or save it again",
           info_.name, expected, header.data_offset, info_.bytes, info_.shape.rows, info_.shape.cols,
           info_.stored_type, file_.size(), file_.size() - header.data_offset);
    }
  }

  [[nodiscard]] const SourceInfo& info() const override { return info_; }
  void read(TileView block) const override { array_.read(file_, block); }

 private:
  File file_;
  SourceInfo info_;
  BinaryArray array_;
};

class NpySink final : public Sink {
 public:
  NpySink(const std::filesystem::path& path, Shape shape, bool is_vector, DType dtype) {
    NpyHeader header{.type = StoredType::of(dtype), .shape = {shape.rows, shape.cols}};
    info_ = describe(path, header);
    // A row and a column have the same bytes as the vector.
    header_text_ = format_npy_header(dtype, is_vector ? std::vector{shape.rows * shape.cols} : header.shape);
    header.data_offset = std::ssize(header_text_);
    array_ = array_of(header, info_);
  }

  void open(const Allowance& /*allowance*/) override {
    const File& file = pending_.emplace(info_.name).file();
    file.allocate(array_.offset + info_.bytes);
    file.write(0, reinterpret_cast<const std::byte*>(header_text_.data()), array_.offset);
  }

  [[nodiscard]] const SourceInfo& info() const override { return info_; }
  void read(TileView block) const override { array_.read(pending_.value().file(), block); }
  void write(TileView block) const override { array_.write(pending_.value().file(), block); }
  void publish() override { pending_.value().publish(); }

 private:
  std::string header_text_;
  SourceInfo info_;
  BinaryArray array_;
  std::optional<PendingFile> pending_;
};

}  // namespace

std::shared_ptr<const Source> open_npy(const std::filesystem::path& path) {
  return std::make_shared<NpySource>(path);
}

std::shared_ptr<Sink> prepare_npy(const std::filesystem::path& path, Shape shape, bool is_vector,
                                  DType dtype) {
  return std::make_shared<NpySink>(path, shape, is_vector, dtype);
}

}  // namespace outcore
