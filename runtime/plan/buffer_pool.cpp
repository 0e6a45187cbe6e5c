#include "plan/buffer_pool.hpp"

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
  oldest = oldest_in_long_run(size);
  return oldest == nullptr ? std::nullopt : find_around(oldest->buffer.offset, size);
}

const BufferPool::Block* BufferPool::oldest_in_long_run(Bytes size) const {
  const Block* oldest = nullptr;
  const auto search = [&](Range run) {
    for (auto at = blocks_.find(run.first); at != blocks_.end() && at->first < run.end; ++at) {
      if (oldest == nullptr || at->second.ticket < oldest->ticket) oldest = &at->second;
    }
  };
  retired_.for_each_at_least(size, search);
  if (const Range last = retired_.ending_at(touched_); last.size() < size && end_ - last.first >= size)
    search(last);
  return oldest;
}

std::optional<Bytes> BufferPool::find_around(Bytes offset, Bytes size) const {
  const Range run = retired_.around(offset);
  const Bytes highest = (run.end == touched_ ? end_ : run.end) - size;
  if (highest < run.first) return std::nullopt;
  return std::prev(blocks_.upper_bound(std::min(offset, highest)))->first;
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
    // The rest of the old buffer keeps its id, since its next owner must wait for the same instructions.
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
  lines_by_size_[block.buffer.size][ticket] = &block;
  retired_.add({block.buffer.offset, block.buffer.offset + block.buffer.size});
  retired_bytes_ += block.buffer.size;
}

void BufferPool::leave_line(Block& block) {
  retired_.remove({block.buffer.offset, block.buffer.offset + block.buffer.size});
  const auto line = lines_by_size_.find(block.buffer.size);
  line->second.erase(block.ticket);
  if (line->second.empty()) lines_by_size_.erase(line);
  block.ticket = 0;
  retired_bytes_ -= block.buffer.size;
}

}  // namespace outcore
