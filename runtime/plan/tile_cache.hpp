#pragma once

#include <limits>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "plan/berths.hpp"
#include "plan/buffer_pool.hpp"
#include "plan/instruction.hpp"

namespace outcore {

struct CacheLimits {
  Bytes capacity = std::numeric_limits<Bytes>::max() / 4;
  Bytes reserve = 0;  ///< This much stays retired, so that transfers can run that far ahead of their tasks.
  Bytes alignment = 256;
  /// If this is less, the choices stay those of the capacity until it is used up.
  Bytes allocated = capacity;
  Bytes start = 0;  ///< The addresses below this belong to the tiles that are outside the caches.
  /// With this, tiles that their origin can give again take no more, and all others are evicted last.
  std::optional<Bytes> most_clean;
};

/// Decides which tiles one memory holds. It gives an address to each operand that belongs in its memory, and
/// adds the copies from and to the memory behind it: host for a GPU, scratch for the host. A GPU makes
/// a derived tile itself, for its own tasks and for the host's.
///
/// It gives up the tile whose next use is furthest away (Belady's rule). It moves no data itself, so the same
/// code drives a real run and a dry one.
class TileCache {
 public:
  /// `passed` counts the instructions that have reached the cache, the current one included.
  TileCache(Memory memory, CacheLimits limits, const Index& passed, InstructionSink& next);

  /// Names another GPU's cache, and says whether tiles can come straight from there.
  void add_sibling(TileCache& cache, bool is_peer) { siblings_.push_back({&cache, is_peer}); }
  void lend(const Annex& annex) { berths_ = Berths(annex); }

  /// Shows an instruction that is to come. It must stay at its address until it has been provided for.
  void foresee(Instruction& instruction, Index position);
  /// Binds the operands that belong in this memory, and writes back those that are read behind it.
  void provide_for(Instruction& instruction);
  /// Drops the tiles that the instruction changes elsewhere, once all caches have provided for it.
  void note_changes(const Instruction& instruction);

  void release(Tile tile) { expect_use(tile, never); }
  void vacate();
  void discard(Tile tile);

 private:
  static constexpr Index never = std::numeric_limits<Index>::max();

  struct Resident {
    Buffer buffer;
    bool dirty = false;  ///< The memory behind this one lacks the value.
    Index next_use = never;
    Index last_use = 0;
    bool is_spared = false;  ///< It has been dirty in a cache that limits its clean tiles.
  };

  /// Sorts the best victim first.
  using Rank = std::tuple<bool, Index, Index, BufferId>;
  static Rank rank_of(const Resident& resident) {
    return {resident.is_spared, -resident.next_use, resident.last_use, resident.buffer.id};
  }

  [[nodiscard]] bool is_own(const Binding& binding) const {
    return binding.memory == memory_ && !binding.tile.matrix->is_outside_caches;
  }
  void expect_use(Tile tile, Index position);
  void supply(const Binding& binding);
  void derive(Tile tile);
  void discard_operands(Tile tile);
  void bind_operands(Instruction& instruction);
  bool try_to_place(Instruction& instruction);
  void repack(Instruction& instruction);
  std::optional<Bytes> make_room(Bytes size);
  Bytes retire_best_victim();
  void admit(const Binding& binding, Bytes offset, Instruction& user, std::vector<BufferId> overwrites = {});
  Instruction fetch_instruction(Tile tile, Buffer target);
  std::optional<Instruction> fetch_from_sibling(Tile tile, Buffer target);
  void write_back(Tile tile, Resident& resident);
  void put_away(Tile tile, Resident& resident);
  void evict(Tile tile);
  void drop(Tile tile);
  [[nodiscard]] Bytes footprint(Tile tile) const;

  Memory memory_;
  Memory behind_;
  CacheLimits limits_;
  const Index& passed_;
  InstructionSink& next_;

  std::unordered_map<Tile, Binding*, TileHash> last_pending_use_;

  BufferPool pool_;
  BufferId last_id_;
  Bytes spared_bytes_ = 0;
  std::unordered_map<Tile, Resident, TileHash> residents_;  // Retired ones stay until they are overwritten.
  std::unordered_map<BufferId, Tile> owners_;
  // These are the offsets of residents that are neither retired nor in the current instruction.
  std::map<Rank, Bytes> victims_;
  std::unordered_set<Tile, TileHash> spilled_;  // Their values no longer come from their origin.

  // Only a GPU uses these members. A derived tile is listed once it has been made, or a task has written it.
  enum class DerivedState : std::uint8_t { made, sent_to_host, written };
  std::unordered_map<Tile, DerivedState, TileHash> derived_;
  Berths berths_;
  struct Sibling {
    TileCache* cache = nullptr;
    bool is_peer = false;
  };
  std::vector<Sibling> siblings_;
  Bytes sent_to_peers_ = 0;
};

}  // namespace outcore
