#include "plan/timeline.hpp"

namespace outcore {
namespace {

constexpr double submission_seconds = 5e-6;  // The caller's thread takes this long for each instruction.
constexpr double handover_seconds = 3e-5;    // A worker takes this long to learn that it can start.

}  // namespace

double Timeline::FreeTime::take(double ready, double seconds, double past) {
  starts_.erase(starts_.begin(), starts_.upper_bound(past));
  for (auto span = starts_.upper_bound(ready);; span = starts_.erase(span)) {
    const double start = std::max(span->second, ready);
    if (span->second < start) starts_.emplace_hint(span, start, span->second);
    if (start + seconds < span->first) return span->second = start + seconds;
    seconds = std::max(seconds - (span->first - start), 0.0);
  }
}

Timeline::Timeline(const Plan& plan)
    : plan_(plan),
      lanes_(std::max(plan.residency.gpus, 1) * lane_count),
      urgent_lanes_(plan.residency.gpus) {}

double Timeline::ready_time(const Instruction& instruction) {
  submitted_ += submission_seconds;
  if (std::ssize(unfinished_) >= plan_.workers.window) {
    submitted_ = std::max(submitted_, unfinished_.top());
    unfinished_.pop();
  }
  double ready = submitted_;
  for (const Binding& binding : instruction.bindings) {
    const BufferTimes& times = buffers_[binding.buffer.id];
    ready = std::max(ready, writes(binding.access) ? times.used : times.written);
  }
  for (const BufferId id : instruction.overwrites) {
    if (const auto old = buffers_.extract(id)) ready = std::max(ready, old.mapped().used);
  }
  return ready + handover_seconds;
}

double Timeline::occupy_lanes(const Instruction& instruction, double ready) {
  const Route route = route_of(instruction);
  const double seconds = plan_.likely_seconds(instruction);
  if (route.lane == Lane::disk && instruction.bindings.front().memory.tier == Tier::scratch)
    return disk_reads_.take(ready, seconds, submitted_);
  const double end = lane_of(route).take(ready, seconds, submitted_);
  if (route.lane == Lane::gpu && instruction.kernel->traits().urgent)
    return urgent_lanes_[route.gpu].take(ready, seconds, submitted_);
  if (!is_between_gpus(instruction)) return end;
  return std::max(
      end,
      lane_of({Lane::download, instruction.bindings.front().memory.gpu}).take(ready, seconds, submitted_));
}

void Timeline::add(const Instruction& instruction) {
  const double end = occupy_lanes(instruction, ready_time(instruction));
  for (const Binding& binding : instruction.bindings) {
    BufferTimes& times = buffers_[binding.buffer.id];
    times.used = std::max(times.used, end);
    if (writes(binding.access)) times.written = end;
  }
  unfinished_.push(end);
  end_ = std::max(end_, end);
}

}  // namespace outcore
