#include "io/held.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cstring>

#include "kernels/patches.hpp"
#include "kernels/scalar.hpp"
#include "support/pages.hpp"
#include "support/shared_file.hpp"

namespace outcore {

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
           .is_lower_triangular = spec.structure == Structure::triangular};
  for (Index col = 0; col < shape.cols; col += panel_width) {
    panels_.push_back({info_.bytes, shape.rows - (lower_only_ ? col : 0), type});
    info_.bytes += panels_.back().rows * std::min(panel_width, shape.cols - col) * type.size;
  }
}

File HeldMatrix::create_file(const Allowance& allowance) const {
  File file = File::create_unnamed(allowance.scratch,
                                   fmt::format("{} in {}", info_.name, allowance.scratch.string()));
  file.allocate(std::max<Bytes>(info_.bytes, 1));
  file.keep_checksum();
  return file;
}

Reach HeldMatrix::choose_writers(const Allowance& allowance) {
  if (allowance.plans_for_one_rank()) return Reach::holder;
  for (const std::filesystem::path& folder : {allowance.scratch, std::filesystem::path(".")}) {
    if (!can_share(allowance.ranks(), folder / "outcore-held")) continue;
    shared_path_ = folder / "outcore-held";
    info_.scratch = info_.bytes;
    return Reach::holder;
  }
  return Reach::every;
}

void HeldMatrix::finish(const Allowance& allowance) {
  if (!shared_path_) return;
  if (!allowance.ranks().has_one_node()) file_.value().sync();
  file_.value().pool_checksum(allowance.ranks());
}

void HeldMatrix::open(const Allowance& allowance) {
  if (shared_path_) {
    // It never gets that name, and lives for as long as it is open.
    const std::unique_ptr<PendingFile> shared = create_shared(allowance.ranks(), *shared_path_);
    file_.emplace(fcntl(shared->file().descriptor(), F_DUPFD_CLOEXEC, 0),
                  fmt::format("{} in {}", info_.name, shared_path_->parent_path().string()),
                  ErrorKind::resources);
    if (allowance.ranks().is_first()) file_->allocate(std::max<Bytes>(info_.bytes, 1));
    file_->keep_checksum();
  } else if (info_.scratch > 0) {
    file_.emplace(create_file(allowance));
  } else {
    memory_ = map_pages(info_.bytes);
  }
}

void HeldMatrix::spill(const Allowance& allowance) {
  if (memory_) {
    File file = create_file(allowance);
    constexpr Bytes piece = 64 * MiB;
    for (Bytes done = 0; done < info_.bytes; done += piece) {
      allowance.cancellation.check();
      file.write(done, memory_.get() + done, std::min(piece, info_.bytes - done));
    }
    file_.emplace(std::move(file));
    memory_.reset();
  }
  info_.scratch = info_.bytes;
}

void HeldMatrix::prepare(const Allowance& /*allowance*/) const {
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
  for_each_stored(block, [&](const BinaryArray& panel, TileView part) {
    if (file_) return panel.write(*file_, part);
    for (Index j = 0; j < part.cols; ++j) {
      const TileView column = part.columns(j, 1);
      std::memcpy(address(panel, column), column.data, column.bytes());
    }
  });
}

void HeldMatrix::read_stored(TileView block) const {
  for_each_stored(block, [&](const BinaryArray& panel, TileView part) {
    if (file_) return panel.read(*file_, part);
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

}  // namespace outcore
