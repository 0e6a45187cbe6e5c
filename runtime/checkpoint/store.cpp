#include "checkpoint/store.hpp"

#include "support/checksum.hpp"
#include "support/parallel.hpp"

namespace outcore {
namespace {

const std::string& tiles_header() {
  static const std::string header = CheckpointFolder::signature("tiles") + "1\n";
  return header;
}

/// Marks the errors of writing to the folder, so that they differ from those of the tiles' sources.
template <class Body>
void writing(Body body) try {
  body();
} catch (const Error& error) {
  throw SaveFailure(error.kind(), error.what());
}

}  // namespace

CheckpointStore::CheckpointStore(const std::filesystem::path& path, const Ranks& ranks)
    : ranks_(ranks), folder_(path, ranks) {
  const std::optional<VersionedText> stored = folder_.read("checkpoint", checkpoint_version);
  if (!stored) return;
  found_ = parse_snapshot(stored->text, stored->version);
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

void CheckpointStore::check(FileExtent extent, std::uint64_t found) const {
  if (found == extent.checksum) return;
  folder_.refuse(fmt::format("is damaged: the tile at byte {} of outcore.tiles does not match its checksum",
                             extent.offset));
}

void CheckpointStore::check_tiles(int threads, Cancellation cancellation) const {
  std::vector<FileExtent> extents;
  for (const auto& [key, extent] : found_.value().tiles) extents.push_back(extent);
  const Range own = ranks_.part_of(std::ssize(extents));
  parallel_for(own.size(), threads, [&](Index index) {
    const FileExtent extent = extents[own.first + index];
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

void CheckpointStore::read(FileExtent extent, std::span<std::byte> target) const {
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

// Each tile takes the smallest gap that holds it. Ranks get whole pages, since remote files are written so.
void CheckpointStore::find_room(std::vector<Entry>& entries) const {
  const Bytes grain = ranks_.count() > 1 ? 4 * KiB : 1;
  std::multimap<Bytes, Bytes> gaps{
      {LoopBox::unbounded, round_up(protected_end(), grain)}};  // It maps sizes to offsets.
  Bytes start = round_up(std::ssize(tiles_header()), grain);
  for (const auto& [offset, end] : protected_) {
    if (offset > start) gaps.emplace(offset - start, start);
    start = round_up(end, grain);
  }
  for (Entry& entry : entries) {
    const Bytes bytes = round_up(entry.extent.bytes, grain);
    const auto gap = gaps.extract(gaps.lower_bound(bytes));
    entry.extent.offset = gap.mapped();
    if (gap.key() > bytes) gaps.emplace(gap.key() - bytes, gap.mapped() + bytes);
  }
}

/// A SaveFailure on any rank is thrown on all of them.
void CheckpointStore::write_on_all(const std::function<void()>& body) const {
  std::string own;
  try {
    body();
  } catch (const SaveFailure& failure) {
    own = failure.what();
  }
  for (const std::string& message : ranks_.gather(own)) {
    if (!message.empty()) throw SaveFailure(ErrorKind::resources, message);
  }
}

void CheckpointStore::save(Snapshot& snapshot, const std::vector<Binding>& changed, const ReadOut& read_out,
                           int threads) {
  std::vector<Entry> entries;
  entries.reserve(changed.size());
  for (const Binding& place : changed)
    entries.push_back({TileKey::of(place.tile), {.bytes = place.tile.view().bytes()}, ranks_.index()});
  entries = ranks_.join(entries);
  find_room(entries);
  std::erase_if(entries, [&](const Entry& entry) { return entry.rank != ranks_.index(); });
  try {
    write_on_all([&] {
      writing([&] {
        if (!tiles_) tiles_.emplace(folder_.open_own("tiles"));
        write_string(*tiles_, 0, tiles_header());
      });
      parallel_for(std::ssize(changed), threads, [&](Index index) {
        FileExtent& extent = entries[index].extent;
        read_out(changed[index], [&](std::span<const std::byte> piece, Bytes offset) {
          extent.checksum += checksum(piece, offset);
          writing([&] { tiles_.value().write(extent.offset + offset, piece.data(), std::ssize(piece)); });
        });
      });
      writing([&] { tiles_.value().sync(); });
    });
  } catch (const SaveFailure&) {
    if (tiles_ && ranks_.is_first())
      writing([&] { tiles_->truncate(std::min(tiles_->size(), protected_end())); });
    throw;
  }

  for (const Entry& entry : ranks_.join(entries)) snapshot.tiles[entry.key] = entry.extent;
  protect(snapshot);  // If the commit fails late, a crash may leave either snapshot.
  const auto write_on_first = [&](const auto& body) {
    write_on_all([&] {
      if (ranks_.is_first()) writing(body);
    });
  };
  write_on_first([&] { folder_.commit("checkpoint", checkpoint_version, to_text(snapshot)); });
  protected_.clear();
  protect(snapshot);
  write_on_first([&] { tiles_.value().truncate(protected_end()); });
}

void CheckpointStore::clear() {
  tiles_.reset();
  remove_checkpoint_in(folder_);
}

void remove_checkpoint_in(const CheckpointFolder& folder) {
  // The files are removed in this order, so that no snapshot is ever without its tiles.
  for (const std::string_view kind : {"checkpoint", "tiles"}) folder.remove(kind);
}

}  // namespace outcore
