#include "io/held.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "kernels/tile/patches.hpp"
#include "kernels/tile/scalar.hpp"
#include "support/pages.hpp"
#include "support/shared_file.hpp"

namespace outcore {
namespace {

TileView as_column(std::span<std::byte> bytes) {
  return TileView::packed(bytes.data(), DType::f32, {std::ssize(bytes) / size_of(DType::f32), 1});
}

}  // namespace

HeldMatrix::HeldMatrix(std::string name, const MatrixSpec& spec)
    : lower_only_(spec.structure != Structure::general) {
  const StoredType type = StoredType::of(spec.dtype);
  const Shape shape = spec.input_shape();
  info_ = {.name = std::move(name),
           .format = "tiles",
           .shape = shape,
           .is_vector = spec.is_vector,
           .stored_type = type.name(),
           .dtype = spec.dtype,
           .epsilon = type.epsilon(),
           .is_hermitian = spec.structure == Structure::hermitian,
           .is_lower_triangular = spec.structure == Structure::triangular,
           .row_labels = spec.row_labels};
  for (Index col = 0; col < shape.cols; col += panel_width) {
    panels_.push_back({info_.bytes, shape.rows - (lower_only_ ? col : 0), type});
    info_.bytes += panels_.back().rows * std::min(panel_width, shape.cols - col) * type.size;
  }
}

void HeldMatrix::count_in(std::shared_ptr<HeldInMemory> total) {
  total_in_memory_ = std::move(total);
  total_in_memory_->planned += bytes_in_memory();
  if (memory_) total_in_memory_->mapped += bytes_in_memory();
}

void HeldMatrix::leave_memory() {
  if (total_in_memory_) total_in_memory_->planned -= bytes_in_memory();
  if (total_in_memory_ && memory_) total_in_memory_->mapped -= bytes_in_memory();
  memory_.reset();
  info_.scratch = info_.bytes;
}

const File* HeldMatrix::file() const {
  if (space_) return &space_->file();
  return shared_file_ ? &*shared_file_ : nullptr;
}

void HeldMatrix::take_space(std::unique_ptr<HeldSpace> space) {
  space_ = std::move(space);
  for (BinaryArray& panel : panels_) panel.offset += space_->offset();
}

RankScope HeldMatrix::choose_writers(const PassContext& pass) {
  if (pass.plans_for_one_rank()) return RankScope::holder;
  for (const std::filesystem::path& folder : {pass.scratch, std::filesystem::path(".")}) {
    if (!can_share(*pass.ranks, folder / "outcore-held")) continue;
    shared_path_ = folder / "outcore-held";
    leave_memory();
    return RankScope::holder;
  }
  return RankScope::every;
}

void HeldMatrix::finish(const PassContext& pass) {
  if (!shared_path_) return;
  if (!pass.ranks->has_one_node()) shared_file_.value().sync();
  shared_file_.value().pool_checksum(*pass.ranks);
}

void HeldMatrix::open(const PassContext& pass) {
  if (gpu_) {
    memory_ = gpu_->allocate(std::max<Bytes>(info_.bytes, 1));
  } else if (shared_path_) {
    // The file is never published under that name, and lives for as long as it is open.
    const std::unique_ptr<PendingFile> shared = create_shared(*pass.ranks, *shared_path_);
    shared_file_.emplace(fcntl(shared->file().descriptor(), F_DUPFD_CLOEXEC, 0),
                         fmt::format("{} in {}", info_.name, shared_path_->parent_path().string()),
                         ErrorKind::resources);
    if (pass.ranks->is_first()) shared_file_->allocate(std::max<Bytes>(info_.bytes, 1));
    shared_file_->keep_checksum();
  } else if (info_.scratch > 0) {
    take_space(std::make_unique<HeldSpace>(pass.scratch, info_.bytes, info_.name));
  } else {
    memory_ = map_pages(info_.bytes);
    if (total_in_memory_) total_in_memory_->mapped += bytes_in_memory();
  }
}

void HeldMatrix::spill(const PassContext& pass) {
  if (!gpu_) move_to_scratch(pass);
}

void HeldMatrix::move_to_scratch(const PassContext& pass) {
  if (memory_) {
    auto space = std::make_unique<HeldSpace>(pass.scratch, info_.bytes, info_.name);
    const Bytes piece = gpu_ ? staging_limit : 64 * MiB;
    std::vector<std::byte> staging(gpu_ ? piece : 0);
    for (Bytes done = 0; done < info_.bytes; done += piece) {
      pass.cancellation.check();
      const std::span bytes(gpu_ ? staging.data() : memory_.get() + done,
                            std::min(piece, info_.bytes - done));
      if (gpu_) gpu_->fetch(memory_.get() + done, piece, as_column(bytes));
      space->count(space->offset() + done, bytes);
      space->file().write(space->offset() + done, bytes.data(), std::ssize(bytes));
    }
    take_space(std::move(space));
  }
  leave_memory();
}

void HeldMatrix::start_on(const GpuSpace& gpu) {
  if (total_in_memory_) total_in_memory_->planned -= bytes_in_memory();
  total_in_memory_.reset();
  gpu_ = gpu;
}

void HeldMatrix::leave_gpu(bool to_scratch, const PassContext& pass) {
  if (to_scratch) {
    move_to_scratch(pass);
  } else if (memory_) {
    std::shared_ptr<std::byte> in_ram = map_pages(info_.bytes);
    gpu_.value().fetch(memory_.get(), info_.bytes,
                       as_column({in_ram.get(), static_cast<std::size_t>(info_.bytes)}));
    memory_ = std::move(in_ram);
  }
  gpu_.reset();
}

std::optional<GpuArray> HeldMatrix::gpu_array() const {
  if (!gpu_) return std::nullopt;
  const Bytes size = size_of(info_.dtype);
  const Structure packed = info_.is_hermitian ? Structure::hermitian : Structure::triangular;
  return GpuArray{memory_.get(),
                  size,
                  info_.shape.rows * size,
                  gpu_->gpu,
                  static_cast<ElementType>(info_.dtype),
                  lower_only_ ? packed : Structure::general};
}

void HeldMatrix::check_copy(const PassContext& pass) const {
  if (space_) space_->check_contents(pass);
  if (shared_file_) shared_file_->check_contents(pass.threads, pass.memory, pass.cancellation);
}

void HeldMatrix::prepare(const PassContext& /*pass*/) const {
  if (!is_open())
    fail(ErrorKind::usage, "{} has a shape but no entries: it was only planned, or not kept", info_.name);
}

/// Calls body(panel, part) for the parts of the block that have storage, with their places in the panel.
template <class Body>
void HeldMatrix::for_each_stored(TileView block, Body body) const {
  for (Index done = 0; done < block.cols;) {
    const Index index = (block.first_col + done) / panel_width;
    const Index left = index * panel_width;
    const Index top = lower_only_ ? left : 0;
    const Index end = std::min(block.cols, left + panel_width - block.first_col);
    TileView part = block.columns(done, end - done).from(top, 0);
    part.first_row -= top;
    part.first_col -= left;
    if (!part.empty()) body(panels_[index], part);
    done = end;
  }
}

std::byte* HeldMatrix::address(const BinaryArray& panel, TileView part) const {
  return memory_.get() + panel.offset + (part.first_row + part.first_col * panel.rows) * panel.type.size;
}

void HeldMatrix::write(TileView block) const {
  if (gpu_) fail(ErrorKind::internal, "{} lies on a GPU, and the host was asked to write it", info_.name);
  for_each_stored(block, [&](const BinaryArray& panel, TileView part) {
    for (Index j = 0; space_ && j < part.cols; ++j) {
      const TileView column = part.columns(j, 1);
      space_->count(panel.position(column.first_row, column.first_col),
                    std::span(column.data, column.bytes()));
    }
    if (!memory_) return panel.write(*file(), part);
    for (Index j = 0; j < part.cols; ++j) {
      const TileView column = part.columns(j, 1);
      std::memcpy(address(panel, column), column.data, column.bytes());
    }
  });
}

void HeldMatrix::fetch(const BinaryArray& panel, TileView part) const {
  const Bytes pitch = panel.rows * panel.type.size;
  if (part.dtype == info_.dtype) return gpu_.value().fetch(address(panel, part), pitch, part);
  std::vector<std::byte> staging(staging_limit);
  const Index rows = std::min(part.rows, staging_limit / panel.type.size / part.cols);
  for (Index i = 0; i < part.rows; i += rows) {
    const TileView piece = part.block(i, 0, {std::min(rows, part.rows - i), part.cols});
    const TileView stored = TileView::packed(staging.data(), info_.dtype, {piece.rows, piece.cols});
    gpu_.value().fetch(address(panel, piece), pitch, stored);
    for (Index j = 0; j < piece.cols; ++j)
      panel.type.decode(stored.columns(j, 1).data, panel.type.size, piece.rows, piece.dtype,
                        piece.columns(j, 1).data);
  }
}

void HeldMatrix::read_stored(TileView block) const {
  for_each_stored(block, [&](const BinaryArray& panel, TileView part) {
    if (gpu_) return fetch(panel, part);
    if (!memory_) return panel.read(*file(), part);
    for (Index j = 0; j < part.cols; ++j) {
      const TileView column = part.columns(j, 1);
      panel.type.decode(address(panel, column), panel.type.size, column.rows, column.dtype, column.data);
    }
  });
}

void HeldMatrix::read(TileView block) const {
  read_stored(block);
  if (lower_only_ && block.first_row < block.first_col + block.cols - 1) complete_upper(block);
}

void HeldMatrix::complete_upper(TileView block) const {
  dispatch(block.dtype, [&]<class T>(T) {
    if (!info_.is_hermitian) {
      for (Index j = 0; j < block.cols; ++j)
        std::fill_n(&block.at<T>(0, j),
                    std::clamp<Index>(block.first_col + j - block.first_row, 0, block.rows), T{});
      return;
    }
    for_each_patch(block, true, [&](TileView part, TileView patch) {
      read_stored(patch);
      zip_transposed<T>(part, patch, [&](T& target, const T& mirror, Index i, Index j) {
        if (part.first_row + i < part.first_col + j) target = conjugate(mirror);
      });
    });
  });
}

void HeldResults::add(const std::shared_ptr<HeldMatrix>& matrix) {
  if (unfitted_ == 0 && in_memory_.size() >= next_sweep_) {
    in_memory_.remove_if([](const auto& held) { return held.expired(); });
    next_sweep_ = 2 * in_memory_.size();
  }
  matrix->count_in(total_);
  in_memory_.push_back(matrix);
  ++unfitted_;
}

HeldBytes HeldResults::allocated() const {
  HeldBytes total{.host = total_->mapped};
  for (const auto& held : on_gpu_) {
    if (const auto matrix = held.lock(); matrix && matrix->is_open() && matrix->gpu_array())
      total.gpu += matrix->info().bytes;
  }
  return total;
}

Bytes HeldResults::fit_on_gpu(const GpuSpace& gpu, Bytes most, Bytes most_in_memory, bool dry_run,
                              const PassContext& pass) {
  Bytes room = most;
  auto newest = in_memory_.rbegin();
  for (std::size_t left = unfitted_; left > 0; --left, ++newest) {
    const auto matrix = newest->lock();
    if (!matrix || matrix->is_open() || matrix->bytes_in_memory() == 0 || matrix->bytes_in_memory() > room)
      continue;
    room -= matrix->bytes_in_memory();
    matrix->start_on(gpu);
    on_gpu_.push_back(matrix);
  }

  std::vector<std::shared_ptr<HeldMatrix>> all;
  Bytes kept = 0;
  for (const auto& held : on_gpu_) {
    if (const auto matrix = held.lock(); matrix && matrix->gpu_array())
      kept += all.emplace_back(matrix)->info().bytes;
  }
  on_gpu_.assign(all.begin(), all.end());
  for (auto oldest = all.begin(); kept > most; ++oldest) {
    const Bytes bytes = (*oldest)->info().bytes;
    kept -= bytes;
    if (dry_run && (*oldest)->is_open()) continue;
    (*oldest)->leave_gpu(total_->planned + bytes > most_in_memory, pass);
    add(*oldest);
  }
  return kept;
}

void HeldResults::start_newest_within(Bytes room, const PassContext& pass) {
  auto newest = in_memory_.rbegin();
  for (std::size_t left = std::exchange(unfitted_, 0); left > 0; --left, ++newest) {
    const auto matrix = newest->lock();
    if (!matrix || matrix->is_open()) continue;
    if (matrix->bytes_in_memory() > room) matrix->spill(pass);
    room -= matrix->bytes_in_memory();
  }
}

Bytes HeldResults::fit(Bytes most, bool dry_run, const PassContext& pass) {
  // A new result that cannot stay in RAM anyway should not push the older ones out.
  start_newest_within(most, pass);
  Bytes kept = total_->planned;
  for (auto oldest = in_memory_.begin(); oldest != in_memory_.end() && kept > most;) {
    const auto matrix = oldest->lock();
    kept -= matrix ? matrix->bytes_in_memory() : 0;
    if (matrix && dry_run && matrix->is_open()) {
      ++oldest;
      continue;
    }
    if (matrix) matrix->spill(pass);
    oldest = in_memory_.erase(oldest);
  }
  // Another thread may have freed a result since the total was read.
  return std::min(kept, most);
}

}  // namespace outcore
