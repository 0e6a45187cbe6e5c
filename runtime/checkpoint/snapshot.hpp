#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "graph/graph.hpp"

// A program's tasks follow from its options, its blocking and its algorithms' decisions. So a run's whole
// state is the number of tasks that are done, and the tiles that they have written and not yet discarded.

namespace outcore {

inline constexpr int checkpoint_version = 2;

struct TileKey {
  Index matrix = 0;
  Index i = 0;
  Index j = 0;

  static TileKey of(Tile tile) { return {tile.matrix->id, tile.i, tile.j}; }
  [[nodiscard]] auto as_tuple() const { return std::tuple{matrix, i, j}; }
  bool operator<(const TileKey& other) const { return as_tuple() < other.as_tuple(); }
};

/// The place of one tile in outcore.tiles.
struct FileExtent {
  Bytes offset = 0;
  Bytes bytes = 0;
  std::uint64_t checksum = 0;
};

/// The options that shape a result, by key.
using JobIdentity = std::map<std::string, std::string>;

struct Snapshot {
  JobIdentity job;
  std::vector<std::uint64_t> inputs;  ///< Each input has a hash of its entries.
  SizingBasis sizing;                 ///< A resumed run keeps this and the blocking, whatever its budgets.
  Blocking blocking;
  Index steps = 0;                ///< This many tasks are done.
  std::uint64_t fingerprint = 0;  ///< This is the hash of those tasks.
  std::map<TileKey, FileExtent> tiles;
  int version = checkpoint_version;  ///< The text was read in this version, and is written in the latest.
};

/// docs/internals/checkpoints.md describes the text.
std::string to_text(const Snapshot& snapshot);
/// Returns nothing if the text is malformed.
std::optional<Snapshot> parse_snapshot(const std::string& text, int version);

}  // namespace outcore
