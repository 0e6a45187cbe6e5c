#pragma once

#include <deque>
#include <limits>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "residency/buffer_pool.hpp"
#include "residency/command.hpp"

namespace outcore {

struct CacheLimits {
  Bytes capacity = std::numeric_limits<Bytes>::max() / 4;
  Bytes reserve = 0;  ///< bytes kept retired: how far transfers can run ahead of the tasks that need them
  Bytes alignment = 256;
  Bytes allocated =
      capacity;  ///< if it is less, the choices stay those of the capacity until that is used up
};

/// Decides which tiles one memory holds. It gives an address to each operand that belongs in its memory, and
/// adds the copies from and to the memory behind it: host for a GPU, scratch for the host.
///
/// It holds back `lookahead` commands, and gives up the tile whose next use is furthest away (Belady's rule).
/// It moves no data itself, so the same code drives a real run and a dry one.
class TileCache final : public CommandSink {
 public:
  TileCache(Memory memory, CacheLimits limits, Index lookahead, CommandSink& next);

  void push(Command command) override;
  void drain() override;

 private:
  static constexpr Index never = std::numeric_limits<Index>::max();

  struct Resident {
    Buffer buffer;
    bool dirty = false;  ///< the memory behind this one lacks the value
    Index next_use = never;
    Index last_use = 0;
  };

  /// Sorts the best victim first.
  using Rank = std::tuple<Index, Index, BufferId>;
  static Rank rank_of(const Resident& resident) {
    return {-resident.next_use, resident.last_use, resident.buffer.id};
  }

  void expect_use(Tile tile, Index position);
  void pass_on_oldest();
  void keep_coherent(const Command& command, const Binding& elsewhere);
  void bind_operands(Command& command);
  bool try_to_place(Command& command);
  void repack(Command& command);
  std::optional<Bytes> make_room(Bytes size);
  Bytes retire_best_victim();
  void admit(const Binding& binding, Bytes offset, Command& user, std::vector<BufferId> overwrites = {});
  [[nodiscard]] Command fetch_command(Tile tile, Buffer target) const;
  void write_back(Tile tile, Resident& resident);
  void evict(Tile tile);
  void drop(Tile tile);
  [[nodiscard]] Bytes footprint(Tile tile) const;

  Memory memory_;
  Memory behind_;
  CacheLimits limits_;
  Index lookahead_;
  CommandSink& next_;

  std::deque<Command> pending_;
  Index passed_ = 0;
  std::unordered_map<Tile, Binding*, TileHash> last_pending_use_;

  BufferPool pool_;
  BufferId last_id_;
  std::unordered_map<Tile, Resident, TileHash> residents_;  // retired ones too, until they are overwritten
  std::unordered_map<BufferId, Tile> owners_;
  std::map<Rank, Bytes>
      victims_;  // offsets of the residents that are neither retired nor in the current command
  std::unordered_set<Tile, TileHash> spilled_;  // their values no longer come from their origin
};

}  // namespace outcore
