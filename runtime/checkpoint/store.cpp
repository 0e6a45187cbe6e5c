#include "checkpoint/store.hpp"

#include "support/checksum.hpp"
#include "support/parallel.hpp"

namespace outcore {
namespace {

const std::string& tiles_header() {
  static const std::string header = CheckpointFolder::signature("tiles") + "1\n";
  return header;
}

/// Tells the folder's errors from those of the tiles' sources.
template <class Body>
void writing(Body body) try {
  body();
} catch (const Error& error) {
  throw SaveFailure(error.kind(), error.what());
}

}  // namespace

CheckpointStore::CheckpointStore(const std::filesystem::path& path) : folder_(path) {
  const std::optional<std::string> text = folder_.read("checkpoint");
  if (!text) return;
  found_ = parse_snapshot(*text);
  if (!found_) folder_.refuse("is damaged: outcore.checkpoint is not in the form that Outcore writes");
  if (std::error_code error; !std::filesystem::exists(path / "outcore.tiles", error))
    folder_.refuse("is damaged: outcore.tiles is missing");
  const Bytes size = tiles_.emplace(folder_.open_own("tiles")).size();
  for (const auto& [key, extent] : found_->tiles) {
    if (extent.bytes > 0 && extent.bytes > size - extent.offset)
      folder_.refuse("is damaged: outcore.tiles is truncated");
  }
  protect(*found_);
}

void CheckpointStore::check(Extent extent, std::uint64_t found) const {
  if (found == extent.checksum) return;
  folder_.refuse(fmt::format("is damaged: the tile at byte {} of outcore.tiles does not match its checksum",
                             extent.offset));
}

void CheckpointStore::check_tiles(int threads, Cancellation cancellation) const {
  std::vector<Extent> extents;
  for (const auto& [key, extent] : found_.value().tiles) extents.push_back(extent);
  parallel_for(std::ssize(extents), threads, [&](Index index) {
    const Extent extent = extents[index];
    std::vector<std::byte> staging(std::min(staging_limit, extent.bytes));
    std::uint64_t sum = 0;
    for (Bytes done = 0; done < extent.bytes; done += staging_limit) {
      cancellation.check();
      const std::span piece(staging.data(), std::min(staging_limit, extent.bytes - done));
      tiles_.value().read(extent.offset + done, piece.data(), std::ssize(piece));
      sum += checksum(piece, done);
    }
    check(extent, sum);
  });
}

void CheckpointStore::read(Extent extent, std::span<std::byte> target) const {
  tiles_.value().read(extent.offset, target.data(), std::min(extent.bytes, std::ssize(target)));
  check(extent, checksum(target));
}

void CheckpointStore::protect(const Snapshot& snapshot) {
  for (const auto& [key, extent] : snapshot.tiles) {
    if (extent.bytes > 0) protected_[extent.offset] = extent.offset + extent.bytes;
  }
}

Bytes CheckpointStore::protected_end() const {
  return protected_.empty() ? std::ssize(tiles_header()) : protected_.rbegin()->second;
}

// Each takes the smallest gap that holds it.
std::vector<Extent> CheckpointStore::find_room(const std::vector<Binding>& tiles) const {
  std::multimap<Bytes, Bytes> gaps{{Box::unbounded, protected_end()}};  // from size to offset
  Bytes start = std::ssize(tiles_header());
  for (const auto& [offset, end] : protected_) {
    if (offset > start) gaps.emplace(offset - start, start);
    start = end;
  }
  std::vector<Extent> extents;
  for (const Binding& place : tiles) {
    const Bytes bytes = place.tile.view().bytes();
    const auto gap = gaps.extract(gaps.lower_bound(bytes));
    extents.push_back({gap.mapped(), bytes});
    if (gap.key() > bytes) gaps.emplace(gap.key() - bytes, gap.mapped() + bytes);
  }
  return extents;
}

void CheckpointStore::save(Snapshot& snapshot, const std::vector<Binding>& changed, const ReadOut& read_out,
                           int threads) {
  std::vector<Extent> extents = find_room(changed);
  try {
    writing([&] {
      if (!tiles_) tiles_.emplace(folder_.open_own("tiles"));
      write_string(*tiles_, 0, tiles_header());
    });
    parallel_for(std::ssize(changed), threads, [&](Index index) {
      Extent& extent = extents[index];
      read_out(changed[index], [&](std::span<const std::byte> piece, Bytes offset) {
        extent.checksum += checksum(piece, offset);
        writing([&] { tiles_.value().write(extent.offset + offset, piece.data(), std::ssize(piece)); });
      });
    });
    writing([&] { tiles_.value().sync(); });
  } catch (const SaveFailure&) {
    if (tiles_) writing([&] { tiles_->truncate(std::min(tiles_->size(), protected_end())); });
    throw;
  }

  for (std::size_t i = 0; i < changed.size(); ++i) snapshot.tiles[TileKey::of(changed[i].tile)] = extents[i];
  protect(snapshot);  // if the commit fails late, a crash may leave either snapshot
  writing([&] {
    folder_.commit("checkpoint", to_text(snapshot));
    protected_.clear();
    protect(snapshot);
    tiles_.value().truncate(protected_end());
  });
}

void CheckpointStore::clear() {
  tiles_.reset();
  remove_checkpoint_in(folder_);
}

void remove_checkpoint_in(const CheckpointFolder& folder) {
  // In this order, no snapshot is ever without its tiles.
  for (const std::string_view kind : {"checkpoint", "tiles"}) folder.remove(kind);
}

}  // namespace outcore
