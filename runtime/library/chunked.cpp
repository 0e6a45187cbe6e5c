#include "library/sources.hpp"

#include <unistd.h>

#include <mutex>
#include <optional>

#include "io/formats/chunks.hpp"
#include "io/formats/stored.hpp"
#include "kernels/tile/patches.hpp"
#include "kernels/tile/scalar.hpp"

namespace outcore {
namespace {

template <class Visit>
void for_each_block(Shape whole, Shape step, Visit visit) {
  for (Index col = 0; col < whole.cols; col += step.cols) {
    for (Index row = 0; row < whole.rows; row += step.rows)
      visit(row, col, Shape{std::min(step.rows, whole.rows - row), std::min(step.cols, whole.cols - col)});
  }
}

class ChunkedSource final : public Source {
 public:
  ChunkedSource(std::shared_ptr<const Source> source, Shape chunk)
      : source_(std::move(source)), info_(source_->info()), chunk_(chunk) {
    info_.scratch = info_.bytes;
    // The copy's runs follow the longer side of a chunk, or thin chunks would make tiny writes.
    info_.row_major = chunk.cols > chunk.rows && info_.shape.cols > 1;
    storage_ = Storage::full(info_, StoredType::of(info_.dtype));
  }

  [[nodiscard]] const SourceInfo& info() const override { return info_; }

  void prepare(const PassContext& pass) const override {
    const std::lock_guard lock(copying_);
    if (copy_ || info_.bytes == 0 || !has_room(pass.scratch)) return;
    File scratch = create_scratch(info_, pass);
    copy_to(scratch, pass);
    copy_.emplace(std::move(scratch));
  }

  void check_copy(const PassContext& pass) const override {
    if (copy_) copy_->check_contents(pass.threads, pass.memory, pass.cancellation);
  }

  void read(TileView block) const override {
    if (copy_) return storage_.read(*copy_, block);
    if (!info_.row_major) return source_->read(block);
    dispatch(block.dtype, [&]<class T>(T) {
      for_each_patch(block, true, info_.least_runs, [&](TileView part, TileView patch) {
        source_->read(patch);
        zip_transposed<T>(part, patch, [](T& target, T value, Index /*i*/, Index /*j*/) { target = value; });
      });
    });
  }

 private:
  /// The job may need twice as much for its own tiles.
  [[nodiscard]] bool has_room(const std::filesystem::path& folder) const {
    std::error_code error;
    const std::filesystem::space_info disk = std::filesystem::space(folder, error);
    return !error && access(folder.c_str(), W_OK) == 0 &&
           disk.available / 3 >= static_cast<std::uintmax_t>(info_.bytes);
  }

  void copy_to(const File& scratch, const PassContext& pass) const {
    const Op to_stored = info_.row_major ? Op::transpose : Op::none;
    const auto block_of = [&](Shape area, Bytes bytes, bool divisible) {
      const Index entries = std::max(bytes, 64 * KiB) / size_of(info_.dtype);
      return apply(to_stored,
                   block_for(apply(to_stored, area), apply(to_stored, chunk_), entries, divisible));
    };
    // The callback needs about as much as our buffer twice over, to unpack a block and to join its chunks.
    const Shape whole = info_.shape;
    const Shape step = block_of(whole, pass.memory / 4, false);
    // Each part of a chunk costs as much as all of it, so a single chunk may take more of the budget.
    const Shape part = block_of(step, 2 * pass.memory, true);
    std::vector<std::byte> buffer(part.rows * part.cols * size_of(info_.dtype));
    Index done = 0;
    for_each_block(whole, step, [&](Index first_row, Index first_col, Shape chunks) {
      for_each_block(chunks, part, [&](Index row, Index col, Shape shape) {
        pass.cancellation.check();
        const TileView block =
            TileView::packed(buffer.data(), info_.dtype, shape, first_row + row, first_col + col);
        source_->read(block);
        write(scratch, block);
        done += shape.rows * shape.cols;
        pass.progress(static_cast<double>(done) / static_cast<double>(whole.rows * whole.cols));
      });
    });
  }

  void write(const File& scratch, TileView block) const {
    if (!info_.row_major) return storage_.array.write(scratch, block);
    dispatch(block.dtype, [&]<class T>(T) {
      for_each_patch(block, true, [&](TileView part, TileView patch) {
        zip_transposed<T>(part, patch, [](T value, T& target, Index /*i*/, Index /*j*/) { target = value; });
        storage_.array.write(scratch, patch);
      });
    });
  }

  std::shared_ptr<const Source> source_;
  SourceInfo info_;
  Shape chunk_;
  Storage storage_;
  mutable std::mutex copying_;
  mutable std::optional<File> copy_;
};

}  // namespace

std::shared_ptr<const Source> copy_by_chunks(std::shared_ptr<const Source> source, Shape chunk) {
  return std::make_shared<ChunkedSource>(std::move(source), chunk);
}

}  // namespace outcore
