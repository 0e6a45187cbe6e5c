#include "io/formats/stored.hpp"

#include <mutex>
#include <optional>

#include "io/limits.hpp"
#include "kernels/tile/patches.hpp"
#include "kernels/tile/scalar.hpp"
#include "support/mapped_output.hpp"
#include "support/shared_file.hpp"

namespace outcore {
namespace {

/// Fills the entries of `block` that the stored triangle leaves out, from their mirror images.
template <class T>
void read_mirror_image(const File& file, const Storage& storage, TileView block) {
  const Index side = storage.has_upper_triangle() ? 1 : -1;
  const Symmetry symmetry = storage.symmetry;
  for_each_patch(block, true, [&](TileView part, TileView patch) {
    storage.array.read(file, patch);
    zip_transposed<T>(part, patch, [&](T& target, T image, Index i, Index j) {
      const Index past_diagonal = side * (part.first_row + i - part.first_col - j);
      if (symmetry == Symmetry::skew) {
        if (past_diagonal >= 0) target = past_diagonal == 0 ? T{} : T{} - image;
      } else if (past_diagonal > 0) {
        target = symmetry == Symmetry::hermitian ? conjugate(image) : image;
      }
    });
  });
}

class StoredSource final : public Source {
 public:
  StoredSource(std::optional<File> file, SourceInfo info, Storage storage, Stage stage)
      : file_(std::move(file)), info_(std::move(info)), storage_(storage), stage_(std::move(stage)) {}

  [[nodiscard]] const SourceInfo& info() const override { return info_; }

  void prepare(const PassContext& pass) const override {
    const std::lock_guard lock(staging_);
    if (file_) return;
    File scratch = create_scratch(info_, pass);
    stage_(scratch, pass);
    file_.emplace(std::move(scratch));
    stage_ = nullptr;  // It may hold a plain copy of a compressed file.
  }

  void check_copy(const PassContext& pass) const override {
    if (file_) file_->check_contents(pass.threads, pass.memory, pass.cancellation);
  }

  void read(TileView block) const override {
    if (!file_) fail(ErrorKind::internal, "{} was read before it was prepared", info_.name);
    storage_.read(*file_, block);
  }

 private:
  mutable std::mutex staging_;
  mutable std::optional<File> file_;
  SourceInfo info_;
  Storage storage_;
  mutable Stage stage_;
};

class BinarySink final : public Sink {
 public:
  BinarySink(std::filesystem::path path, SourceInfo info, BinaryFormat format)
      : path_(std::move(path)), info_(std::move(info)), format_(std::move(format)) {}

  RankScope choose_writers(const PassContext& pass) override {
    if (!can_share(*pass.ranks, path_)) return RankScope::first;
    is_shared_ = true;
    constexpr Bytes worth_a_mapping = 64 * MiB;
    std::error_code unknown;
    is_mapped_ = info_.bytes >= worth_a_mapping && pass.plans_for_one_rank() && !format_.as_integers &&
                 is_in_memory(std::filesystem::absolute(path_, unknown).parent_path());
    return RankScope::holder;
  }

  void open(const PassContext& pass) override {
    const Ranks& writers = is_shared_ ? *pass.ranks : Ranks::alone();
    pending_ = create_shared(writers, path_);
    const File& file = pending_->file();
    Bytes offset = 0;
    if (writers.is_first()) {
      format_.check_replaceable();
      offset = format_.write_header(file);
      const Bytes size = offset + info_.bytes;
      if (is_mapped_) mapping_ = MappedOutput::of(file, size);
      if (size > 0 && !mapping_) file.allocate(size);
    }
    const StoredType type =
        format_.as_integers ? StoredType{StoredType::Kind::signed_integer} : StoredType::of(info_.dtype);
    array_ = Storage::full(info_, type, writers.join(std::vector{offset}).front()).array;
  }

  [[nodiscard]] const SourceInfo& info() const override { return info_; }
  void read(TileView block) const override { array_.read(pending_->file(), block); }

  [[nodiscard]] bool never_waits() const override { return is_mapped_; }

  void write(TileView block) const override {
    if (const Bytes size = array_.type.size; mapping_) {
      return mapping_->write(array_.position(block.first_row, block.first_col), array_.rows * size,
                             block.data, block.ld * size, block.rows * size, block.cols);
    }
    if (!format_.as_integers) return array_.write(pending_->file(), block);
    for_each_patch(block, false, [&](TileView part, TileView patch) {
      for (Index j = 0; j < part.cols; ++j) {
        for (Index i = 0; i < part.rows; ++i)
          patch.at<std::int64_t>(i, j) = static_cast<std::int64_t>(part.at<double>(i, j));
      }
      array_.write(pending_->file(), patch);
    });
  }

  void finish(const PassContext& pass) override {
    if (is_shared_ && !pass.ranks->has_one_node()) pending_->file().sync();
  }

  PendingFile* finished_file() override {
    format_.check_replaceable();  // The target may have changed during the run.
    return pending_.get();
  }

 private:
  std::filesystem::path path_;
  SourceInfo info_;
  BinaryFormat format_;
  BinaryArray array_;
  bool is_shared_ = false;
  bool is_mapped_ = false;
  std::unique_ptr<PendingFile> pending_;
  std::unique_ptr<MappedOutput> mapping_;
};

}  // namespace

SourceInfo describe_array(const std::string& name, std::string format, const std::vector<Index>& extents,
                          StoredType type, bool by_rows) {
  const std::size_t dimensions = extents.size();
  if (dimensions != 1 && dimensions != 2) {
    fail(ErrorKind::input, "{} has {} dimensions, and a matrix has 2 (a vector 1): reshape it", name,
         dimensions);
  }
  const Shape shape{extents[0], dimensions == 2 ? extents[1] : 1};
  check_size_limits(name, shape);
  return {.name = name,
          .format = std::move(format),
          .shape = shape,
          .is_vector = dimensions == 1,
          .stored_type = type.name(),
          .dtype = type.default_dtype(),
          .epsilon = type.epsilon(),
          .bytes = shape.rows * shape.cols * type.size,
          .row_major = by_rows && shape.cols > 1};
}

void Storage::read(const File& file, TileView block) const {
  if (symmetry == Symmetry::general || block.empty()) return array.read(file, block);
  // Across the diagonal a run strays into the next column, and the mirror image then replaces that part.
  const bool reaches_upper = block.first_row < block.first_col + block.cols;
  const bool reaches_lower = block.first_col < block.first_row + block.rows;
  const bool upper_is_stored = has_upper_triangle();
  if (upper_is_stored ? reaches_upper : reaches_lower) array.read(file, block);
  if (upper_is_stored ? reaches_lower : reaches_upper)
    dispatch(block.dtype, [&]<class T>(T) { read_mirror_image<T>(file, *this, block); });
}

std::shared_ptr<const Source> source_in_place(File file, SourceInfo info, Storage storage) {
  const Bytes header = storage.array.offset;
  if (file.size() - header < info.bytes) {
    fail(ErrorKind::input,
         "{} is truncated: expected {} bytes ({} of header and {} of data for {} x {} {}), found {}. Copy or "
         "save it again",
         info.name, header + info.bytes, header, info.bytes, info.shape.rows, info.shape.cols,
         info.stored_type, file.size());
  }
  return std::make_shared<StoredSource>(std::move(file), std::move(info), storage, nullptr);
}

std::shared_ptr<const Source> source_through_scratch(SourceInfo info, Storage storage, Stage stage) {
  return std::make_shared<StoredSource>(std::nullopt, std::move(info), storage, std::move(stage));
}

File create_scratch(const SourceInfo& info, const PassContext& pass) {
  File scratch = File::create_unnamed(
      pass.scratch, fmt::format("the scratch copy of {} in {} (see " OPTION("scratch") ")", info.name,
                                pass.scratch.string()));
  if (info.scratch > 0) scratch.allocate(info.scratch);
  scratch.keep_checksum();
  return scratch;
}

SourceInfo describe_sink(const Location& location, std::string format, const SinkForm& form, bool by_rows) {
  return describe_array(location.name, std::move(format), {form.shape.rows, form.shape.cols},
                        StoredType::of(form.dtype), by_rows);
}

std::shared_ptr<Sink> sink_in_place(const Location& location, SourceInfo info, BinaryFormat format) {
  return std::make_shared<BinarySink>(location.file, std::move(info), std::move(format));
}

}  // namespace outcore
