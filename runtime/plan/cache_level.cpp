#include "plan/cache_level.hpp"

namespace outcore {

CacheLevel::CacheLevel(Tier tier, CacheLimits limits, Index lookahead, InstructionSink& next,
                       const std::vector<unsigned>& peers)
    : tier_(tier), lookahead_(lookahead), next_(next) {
  const auto count = static_cast<int>(peers.size());
  for (int gpu = 0; gpu < count; ++gpu) caches_.emplace_back(Memory{tier, gpu}, limits, passed_, next);
  for (int gpu = 0; gpu < count; ++gpu) {
    for (int other = 0; other < count; ++other) {
      if (other != gpu) caches_[gpu].add_sibling(caches_[other], (peers[gpu] >> other & 1U) != 0);
    }
  }
}

void CacheLevel::push(Instruction instruction) {
  const Index position = passed_ + std::ssize(pending_);
  Instruction& queued = pending_.emplace_back(std::move(instruction));
  if (queued.kind < Instruction::Kind::discard) {
    for (TileCache& cache : caches_) cache.foresee(queued, position);
  }
  if (std::ssize(pending_) > lookahead_) pass_on_oldest();
}

void CacheLevel::drain() {
  while (!pending_.empty()) pass_on_oldest();
  next_.drain();
}

void CacheLevel::pass_on_oldest() {
  Instruction instruction = std::move(pending_.front());
  pending_.pop_front();
  ++passed_;
  const auto tell = [&](auto method, auto&&... arguments) {
    for (TileCache& cache : caches_) (cache.*method)(arguments...);
  };
  switch (instruction.kind) {
    case Instruction::Kind::release: return tell(&TileCache::release, instruction.bindings.front().tile);
    case Instruction::Kind::vacate: return tell(&TileCache::vacate);
    case Instruction::Kind::save_point:
      if (tier_ == Tier::scratch) return next_.save_point(*instruction.save_point);
      break;
    case Instruction::Kind::discard:
      tell(&TileCache::discard, instruction.bindings.front().tile);
      if (tier_ == Tier::scratch) return next_.forget(instruction.bindings.front().tile);
      break;
    case Instruction::Kind::task:
    case Instruction::Kind::load:
    case Instruction::Kind::copy:
      tell(&TileCache::provide_for, instruction);
      tell(&TileCache::note_changes, instruction);
  }
  next_.push(std::move(instruction));
}

}  // namespace outcore
