#include "residency/buffer_pool.hpp"

#include <algorithm>
#include <iterator>

namespace outcore {

std::optional<Bytes> BufferPool::find(Bytes size, Bytes reserve) const {
  const bool fresh_fits = end_ - touched_ >= size;
  if (fresh_fits && retired_bytes_ < reserve + size) return touched_;
  const Block* oldest = nullptr;
  for (auto line = lines_by_size_.lower_bound(size); line != lines_by_size_.end(); ++line) {
    const Block* const first = line->second.begin()->second;
    if (oldest == nullptr || first->ticket < oldest->ticket) oldest = first;
  }
  if (oldest != nullptr) return oldest->buffer.offset;
  if (fresh_fits) return touched_;
  for (const auto& [ticket, block] : line_) {
    if (const auto offset = find_around(block->buffer.offset, size)) return offset;
  }
  return std::nullopt;
}

std::optional<Bytes> BufferPool::find_around(Bytes offset, Bytes size) const {
  auto first = blocks_.find(offset);
  auto after = std::next(first);
  const auto fits = [&] { return (after == blocks_.end() ? end_ : after->first) - first->first >= size; };
  while (!fits() && after != blocks_.end() && after->second.ticket != 0) ++after;
  while (!fits() && first != blocks_.begin() && std::prev(first)->second.ticket != 0) --first;
  return fits() ? std::optional(first->first) : std::nullopt;
}

Bytes BufferPool::slide_down(Bytes offset, Bytes size) const {
  auto first = blocks_.lower_bound(offset);
  for (; first != blocks_.begin(); offset = first->first) {
    const Block& below = (--first)->second;
    if (below.ticket == 0 || 2 * below.buffer.size > size) break;
  }
  return offset;
}

Buffer BufferPool::take(Bytes offset, Bytes size, BufferId id, std::vector<Buffer>& replaced) {
  const Bytes end = offset + size;
  for (auto at = blocks_.lower_bound(offset); at != blocks_.end() && at->first < end;
       at = blocks_.erase(at)) {
    const Block old = at->second;
    replaced.push_back(old.buffer);
    leave_line(at->second);
    // What sticks out keeps its id, since its next owner must wait for the same commands.
    if (const Bytes rest = old.buffer.offset + old.buffer.size - end; rest > 0) {
      join_line(blocks_[end] = Block{{end, rest, old.buffer.id}}, old.ticket);
    }
  }
  touched_ = std::max(touched_, end);
  return (blocks_[offset] = Block{{offset, size, id}}).buffer;
}

void BufferPool::retire(Bytes offset) {
  if (Block& block = blocks_.at(offset); block.ticket == 0) join_line(block, ++last_ticket_);
}

void BufferPool::revive(Bytes offset) {
  if (Block& block = blocks_.at(offset); block.ticket != 0) leave_line(block);
}

void BufferPool::join_line(Block& block, std::uint64_t ticket) {
  block.ticket = ticket;
  line_[ticket] = lines_by_size_[block.buffer.size][ticket] = &block;
  retired_bytes_ += block.buffer.size;
}

void BufferPool::leave_line(Block& block) {
  line_.erase(block.ticket);
  const auto line = lines_by_size_.find(block.buffer.size);
  line->second.erase(block.ticket);
  if (line->second.empty()) lines_by_size_.erase(line);
  block.ticket = 0;
  retired_bytes_ -= block.buffer.size;
}

}  // namespace outcore
