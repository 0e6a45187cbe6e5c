#pragma once

#include <cmath>
#include <map>
#include <queue>
#include <unordered_map>

#include "plan/plan.hpp"

namespace outcore {

/// Models when each instruction of one rank ends. An instruction waits for its buffers, for its turn to be
/// submitted, and then takes the earliest time that its lane has left. So the model counts the stages that
/// use one GPU, and the critical path. It does not count the waits for other ranks.
class Timeline {
 public:
  explicit Timeline(const Plan& plan);

  void add(const Instruction& instruction);
  /// Makes all later instructions wait for those so far.
  void drain() { submitted_ = end_; }
  [[nodiscard]] double seconds() const { return end_; }

 private:
  /// A lane serves one instruction at a time, and may serve it in pieces.
  class FreeTime {
   public:
    /// Returns when the work ends. No later work is ready before `past`.
    double take(double ready, double seconds, double past);

   private:
    std::map<double, double> starts_{{INFINITY, 0}};  // The key is the end of a free span.
  };

  struct BufferTimes {
    double written = 0;
    double used = 0;
  };

  FreeTime& lane_of(Route route) {
    return lanes_.at(route.gpu * lane_count + static_cast<std::size_t>(route.lane));
  }
  double ready_time(const Instruction& instruction);
  double occupy_lanes(const Instruction& instruction, double ready);

  const Plan& plan_;
  std::vector<FreeTime> lanes_;
  // Urgent tasks go ahead of the others on a GPU, but not of each other.
  std::vector<FreeTime> urgent_lanes_;
  FreeTime disk_reads_;  // A disk reads while it writes, so its lane counts the writes alone.
  std::unordered_map<BufferId, BufferTimes> buffers_;
  std::priority_queue<double, std::vector<double>, std::greater<>> unfinished_;
  double submitted_ = 0;
  double end_ = 0;
};

}  // namespace outcore
