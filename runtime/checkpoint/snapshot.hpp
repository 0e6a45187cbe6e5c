#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "graph/graph.hpp"

// A program's tasks follow from its options and its Order alone. So a run's whole state is the number of
// tasks that are done, and the tiles that they have written and that are not yet discarded.

namespace outcore {

/// The part of a plan that decides which tasks there are. A resumed run keeps it, whatever its budgets.
struct Order {
  Room room;
  Blocking blocking;
};

struct TileKey {
  Index matrix = 0;
  Index i = 0;
  Index j = 0;

  static TileKey of(Tile tile) { return {tile.matrix->id, tile.i, tile.j}; }
  [[nodiscard]] auto as_tuple() const { return std::tuple{matrix, i, j}; }
  bool operator<(const TileKey& other) const { return as_tuple() < other.as_tuple(); }
};

/// Where the file of tiles has one.
struct Extent {
  Bytes offset = 0;
  Bytes bytes = 0;
  std::uint64_t checksum = 0;
};

/// The options that shape a result, by key.
using Description = std::map<std::string, std::string>;

struct Snapshot {
  Description job;
  std::vector<std::uint64_t> inputs;  ///< their digests
  Order order;
  Index steps = 0;                ///< the tasks that are done
  std::uint64_t fingerprint = 0;  ///< of those tasks
  std::map<TileKey, Extent> tiles;
};

/// docs/reliability.md describes the text.
std::string to_text(const Snapshot& snapshot);
/// Nothing, if it is not such a text.
std::optional<Snapshot> parse_snapshot(const std::string& text);

}  // namespace outcore
