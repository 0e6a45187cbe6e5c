#include "library/sources.hpp"

#include <cstring>
#include <vector>

#include "io/limits.hpp"
#include "io/stored_type.hpp"
#include "kernels/cuda/gpu.hpp"

namespace outcore {
namespace {

using enum cuda::Direction;

StoredType stored_type_of(const View& view) {
  using enum StoredType::Kind;
  constexpr std::array kinds{real,
                             real,
                             complex,
                             complex,
                             real,
                             bfloat,
                             signed_integer,
                             signed_integer,
                             signed_integer,
                             signed_integer,
                             unsigned_integer,
                             unsigned_integer,
                             unsigned_integer,
                             unsigned_integer,
                             boolean};
  return {kinds.at(static_cast<std::size_t>(view.type)), size_of(view.type), view.swapped};
}

/// Accesses the caller's memory as runs of entries along its shorter stride.
class CallersMemory final : public Sink {
 public:
  CallersMemory(const View& view, std::string name)
      : data_(static_cast<std::byte*>(view.data)),
        type_(stored_type_of(view)),
        gpu_(view.gpu),
        stream_(view.stream) {
    const auto [rows, cols] = view.shape;
    if (rows < 0 || cols < 0 || (view.is_vector && cols != 1))
      fail(ErrorKind::usage, "{} cannot be {} x {}{}", name, rows, cols,
           view.is_vector ? " and a vector" : "");
    check_size_limits(name, view.shape);
    if (data_ == nullptr && rows * cols > 0) fail(ErrorKind::usage, "{} is a null pointer", name);
    // The stride of a dimension of length 1 means nothing.
    const Bytes down = rows > 1 ? view.row_stride : type_.size;
    const Bytes across = cols > 1 ? view.col_stride : type_.size;
    const bool row_major = cols > 1 && (rows == 1 || std::abs(across) < std::abs(down));
    step_ = row_major ? across : down;
    pitch_ = row_major ? down : across;
    info_ = {.name = std::move(name),
             .format = "memory",
             .shape = view.shape,
             .is_vector = view.is_vector,
             .stored_type = type_.name(),
             .dtype = type_.default_dtype(),
             .epsilon = type_.epsilon(),
             .bytes = rows * cols * type_.size,
             .row_major = row_major,
             .is_on_gpu = gpu_ != View::host};
    if (rows * cols == 0) return;
    const bool is_aligned = (reinterpret_cast<std::uintptr_t>(data_) | static_cast<std::uintptr_t>(down) |
                             static_cast<std::uintptr_t>(across)) %
                                type_.size ==
                            0;
    if (gpu_ != View::host && is_aligned && !view.swapped) array_ = {data_, down, across, gpu_, view.type};
    const Bytes lowest = std::min<Bytes>(down * (rows - 1), 0) + std::min<Bytes>(across * (cols - 1), 0);
    info_.memory = {data_ + lowest, static_cast<std::size_t>(std::abs(down) * (rows - 1) +
                                                             std::abs(across) * (cols - 1) + type_.size)};
  }

  /// Returns whether no two entries share a byte. It errs only on interleavings that slicing cannot make.
  [[nodiscard]] bool entries_are_apart() const {
    const Shape runs = apply(info_.row_major ? Op::transpose : Op::none, info_.shape);
    return info_.bytes == 0 ||
           (std::abs(step_) >= type_.size &&
            (runs.cols == 1 || std::abs(pitch_) >= std::abs(step_) * (runs.rows - 1) + type_.size));
  }

  [[nodiscard]] const SourceInfo& info() const override { return info_; }

  /// The caller's own kernels may still be writing it.
  void prepare(const PassContext& /*pass*/) const override {
    if (gpu_ == View::host) return;
    if (!stream_) return cuda::synchronize_gpu(gpu_);
    cuda::select(gpu_);
    cuda::synchronize(*stream_);
  }

  [[nodiscard]] std::optional<GpuArray> gpu_array() const override { return array_; }

  RankScope choose_writers(const PassContext& /*pass*/) override { return RankScope::every; }
  void open(const PassContext& pass) override { prepare(pass); }

  void read(TileView block) const override {
    if (block.empty()) return;
    const bool as_stored = type_ == StoredType::of(block.dtype);
    if (as_stored && step_ == type_.size)
      return copy_runs(to_host, block.data, pitch_of(block), at(block), pitch_, block);
    if (gpu_ != View::host) return read_gathered(block);
    for (Index j = 0; j < block.cols; ++j) {
      const TileView run = block.columns(j, 1);
      type_.decode(at(run), step_, run.rows, run.dtype, run.data);
    }
  }

  void write(TileView block) const override {
    if (block.empty()) return;
    if (step_ == type_.size) return copy_runs(to_gpu, at(block), pitch_, block.data, pitch_of(block), block);
    for (Index j = 0; j < block.cols; ++j)
      copy(to_gpu, at(block.columns(j, 1)), step_, block.columns(j, 1).data, type_.size, type_.size,
           block.rows);
  }

  [[nodiscard]] bool try_to_clear(TileView block) const override {
    const Bytes bytes = block.rows * type_.size;
    if (gpu_ == View::host || step_ != type_.size || pitch_ < bytes || pitch_ > cuda::largest_pitch)
      return false;
    cuda::select(gpu_);
    cuda::clear_runs(at(block), pitch_, bytes, block.cols);
    return true;
  }

 private:
  static Bytes pitch_of(TileView block) { return block.ld * size_of(block.dtype); }

  [[nodiscard]] std::byte* at(TileView block) const {
    return data_ + block.first_row * step_ + block.first_col * pitch_;
  }

  /// The direction matters only where the caller's memory is a GPU's.
  void copy(cuda::Direction direction, std::byte* target, Bytes target_pitch, const std::byte* source,
            Bytes source_pitch, Bytes bytes, Index count) const {
    if (gpu_ != View::host) {
      cuda::select(gpu_);
      return cuda::copy_runs(direction, target, target_pitch, source, source_pitch, bytes, count);
    }
    for (Index run = 0; run < count; ++run)
      std::memcpy(target + run * target_pitch, source + run * source_pitch, bytes);
  }

  void copy_runs(cuda::Direction direction, std::byte* target, Bytes target_pitch, const std::byte* source,
                 Bytes source_pitch, TileView block) const {
    copy(direction, target, target_pitch, source, source_pitch, block.rows * type_.size, block.cols);
  }

  /// GPU memory that needs converting or is not contiguous passes through a buffer.
  void read_gathered(TileView block) const {
    const Index capacity =
        std::min(staging_limit, block.bytes()) / std::max(type_.size, size_of(block.dtype)) + 1;
    const Index length = std::min(block.rows, capacity);
    const Index runs = step_ == type_.size ? capacity / length : 1;
    std::vector<std::byte> staging(capacity * type_.size);
    for (Index j = 0; j < block.cols; j += runs) {
      for (Index i = 0; i < block.rows; i += length) {
        const TileView part =
            block.block(i, j, {std::min(length, block.rows - i), std::min(runs, block.cols - j)});
        // A copy's pitch must be positive, so a reversed run is fetched from its far end and a constant one
        // once.
        const Bytes direction = step_ == 0 ? 0 : step_ / std::abs(step_);
        const Index far = step_ < 0 ? part.rows - 1 : 0;
        if (step_ == type_.size) {
          copy_runs(to_host, staging.data(), part.rows * type_.size, at(part), pitch_, part);
        } else {
          copy(to_host, staging.data(), type_.size, at(part) + far * step_, std::abs(step_), type_.size,
               step_ == 0 ? 1 : part.rows);
        }
        for (Index run = 0; run < part.cols; ++run) {
          type_.decode(&staging[(run * part.rows + far) * type_.size], direction * type_.size, part.rows,
                       part.dtype, part.columns(run, 1).data);
        }
      }
    }
  }

  std::byte* data_;
  StoredType type_;
  int gpu_;
  std::optional<cuda::Stream> stream_;
  std::optional<GpuArray> array_;
  Bytes step_ = 0;   // This is the distance between the entries of a run.
  Bytes pitch_ = 0;  // This is the distance between runs.
  SourceInfo info_;
};

}  // namespace

std::shared_ptr<const Source> buffer_source(const View& view, std::string name) {
  return std::make_shared<CallersMemory>(view, std::move(name));
}

std::shared_ptr<Sink> buffer_sink(const View& view, const MatrixSpec& spec) {
  auto buffer = std::make_shared<CallersMemory>(view, "the output buffer");
  const SourceInfo& info = buffer->info();
  if (view.read_only) fail(ErrorKind::usage, "the output buffer is read-only");
  if (info.shape != spec.input_shape() && info.shape != spec.shape) {
    fail(ErrorKind::input, "the shapes do not match: the result is {}, but the output buffer is {}",
         describe_shape({.shape = spec.input_shape(), .is_vector = spec.is_vector}), describe_shape(info));
  }
  if (stored_type_of(view) != StoredType::of(spec.dtype)) {
    fail(ErrorKind::usage,
         "the result is {}, but the output buffer is {}{}: change the buffer, or pass " OPTION("dtype"),
         StoredType::of(spec.dtype).name(), view.swapped ? "byte-swapped " : "", info.stored_type);
  }
  if (!buffer->entries_are_apart())
    fail(ErrorKind::usage, "the output buffer's strides make its entries overlap");
  return buffer;
}

}  // namespace outcore
