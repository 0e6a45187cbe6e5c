#pragma once

#include <map>

#include "plan/instruction.hpp"

namespace outcore {

/// Counts the bytes that each GPU exchanges with each piece of the host's arena.
class HostAffinity {
 public:
  /// The system limits the ranges that have a memory policy of their own, so the pieces grow with the arena.
  explicit HostAffinity(Bytes capacity) : piece_(round_up(std::max<Bytes>(capacity / 8192, 1), 16 * MiB)) {}

  void add(const Instruction& instruction) {
    const Route route = route_of(instruction);
    if (instruction.kernel || !route.on_gpu() || is_between_gpus(instruction)) return;
    const Buffer& buffer =
        (route.lane == Lane::upload ? instruction.bindings.front() : instruction.bindings.back()).buffer;
    const Range bytes{buffer.offset, buffer.offset + buffer.size};
    for (Bytes first = bytes.first / piece_ * piece_; first < bytes.end; first += piece_)
      traffic_[first][route.gpu] += bytes.within({first, first + piece_}).size();
  }

  /// Calls body(bytes, gpu) for each piece that a GPU uses, with the GPU that uses it most.
  void for_each_piece(const std::function<void(Range, int)>& body) const {
    for (const auto& [first, by_gpu] : traffic_)
      body({first, first + piece_},
           std::ranges::max_element(by_gpu, {}, [](const auto& each) { return each.second; })->first);
  }

 private:
  Bytes piece_;
  std::map<Bytes, std::map<int, Bytes>> traffic_;  // The keys are a piece's offset and a GPU.
};

}  // namespace outcore
