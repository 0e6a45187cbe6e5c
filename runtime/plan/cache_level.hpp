#pragma once

#include <deque>

#include "plan/tile_cache.hpp"

namespace outcore {

/// Sends instructions through the caches of one tier. It holds back `lookahead` of them, so that the caches
/// know the future. The GPUs' caches see each instruction together, and so can copy from each other.
class CacheLevel final : public InstructionSink {
 public:
  /// The level has one cache for each entry of `peers`, which is laid out like GpuTeam::peers.
  CacheLevel(Tier tier, CacheLimits limits, Index lookahead, InstructionSink& next,
             const std::vector<unsigned>& peers = {0});

  void push(Instruction instruction) override;
  void drain() override;
  void lend(const Annex& annex) { caches_.front().lend(annex); }

 private:
  void pass_on_oldest();

  Tier tier_;
  Index lookahead_;
  InstructionSink& next_;
  std::deque<Instruction> pending_;
  Index passed_ = 0;
  std::deque<TileCache> caches_;
};

}  // namespace outcore
