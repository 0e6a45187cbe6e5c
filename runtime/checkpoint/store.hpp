#pragma once

#include "checkpoint/folder.hpp"
#include "checkpoint/snapshot.hpp"
#include "plan/instruction.hpp"
#include "support/cancellation.hpp"

namespace outcore {

/// The folder could not be written. The checkpoint that it had is still whole.
struct SaveFailure : Error {
  using Error::Error;
};

using ReadOut = std::function<void(const Binding& place, const TakePiece& take)>;

/// One job's checkpoint on disk: a snapshot, and a file of tiles. New tiles go only where the current
/// snapshot has none, so it stays usable until a rename replaces it. All ranks write their tiles to
/// that file, and the first writes the snapshot.
class CheckpointStore {
 public:
  /// All ranks must construct it together, and call save() together.
  CheckpointStore(const std::filesystem::path& path, const Ranks& ranks);

  [[nodiscard]] const CheckpointFolder& folder() const { return folder_; }
  [[nodiscard]] const Ranks& ranks() const { return ranks_; }
  /// Returns the snapshot that the folder had when it was opened.
  [[nodiscard]] const std::optional<Snapshot>& found() const { return found_; }

  /// Throws if any tile in this rank's part of found() is damaged.
  void check_tiles(int threads, Cancellation cancellation) const;
  /// Reads a saved tile, and throws if it is damaged.
  void read(FileExtent extent, std::span<std::byte> target) const;

  /// Writes the `changed` tiles, adds them to `snapshot`, and makes that current.
  void save(Snapshot& snapshot, const std::vector<Binding>& changed, const ReadOut& read_out, int threads);

  void clear();

 private:
  struct Entry {
    TileKey key;
    FileExtent extent;
    int rank = 0;
  };

  void write_on_all(const std::function<void()>& body) const;
  void check(FileExtent extent, std::uint64_t found) const;
  void protect(const Snapshot& snapshot);
  void find_room(std::vector<Entry>& entries) const;
  [[nodiscard]] Bytes protected_end() const;

  const Ranks& ranks_;
  CheckpointFolder folder_;
  std::optional<Snapshot> found_;
  std::optional<File> tiles_;
  std::map<Bytes, Bytes> protected_;  // The snapshot on disk may name these [offset, end).
};

void remove_checkpoint_in(const CheckpointFolder& folder);

}  // namespace outcore
