#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "plan/address_runs.hpp"
#include "plan/instruction.hpp"

namespace outcore {

/// The addresses of one memory. A buffer is in use, or retired: waiting in line to be overwritten.
/// The wait lets its last users finish, so that the transfer which replaces it can start early.
class BufferPool {
 public:
  /// No buffer will begin before `start`, or end past `allocated`, though spare() counts the whole capacity.
  BufferPool(Bytes capacity, Bytes allocated, Bytes start = 0)
      : capacity_(capacity), end_(std::min(capacity, allocated)), touched_(start) {}

  /// Counts the bytes that are retired or have never been used.
  [[nodiscard]] Bytes spare() const { return retired_bytes_ + untouched(); }

  /// Returns where `size` bytes should go. Fresh space is taken only while under `reserve` bytes would stay
  /// in line, which keeps the memory that a run touches close to what it needs.
  [[nodiscard]] std::optional<Bytes> find(Bytes size, Bytes reserve) const;

  /// A place for `size` bytes among the retired neighbours of the retired buffer at `offset`.
  [[nodiscard]] std::optional<Bytes> find_around(Bytes offset, Bytes size) const;

  /// A place that was found for `size` bytes, moved down over the much smaller retired buffers below it.
  [[nodiscard]] Bytes slide_down(Bytes offset, Bytes size) const;

  /// Makes a buffer over spare bytes, and appends the retired buffers that it overlaps to `replaced`.
  Buffer take(Bytes offset, Bytes size, BufferId id, std::vector<Buffer>& replaced);

  void retire(Bytes offset);
  void revive(Bytes offset);

 private:
  struct Block {
    Buffer buffer;
    std::uint64_t ticket = 0;  ///< This is its place in line, or 0 while it is in use.
  };

  [[nodiscard]] Bytes untouched() const { return capacity_ - touched_; }
  /// The oldest retired buffer that has room for `size` bytes together with its retired neighbours.
  [[nodiscard]] const Block* oldest_in_long_run(Bytes size) const;
  void join_line(Block& block, std::uint64_t ticket);
  void leave_line(Block& block);

  Bytes capacity_;
  Bytes end_;
  Bytes touched_;
  Bytes retired_bytes_ = 0;
  std::uint64_t last_ticket_ = 0;
  std::map<Bytes, Block> blocks_;  // The key is the offset, and they reach up to touched_.
  using Line = std::map<std::uint64_t, const Block*>;  // The key is the ticket.
  AddressRuns retired_;
  std::map<Bytes, Line> lines_by_size_;  // A large tile's search can thus skip the small ones.
};

}  // namespace outcore
