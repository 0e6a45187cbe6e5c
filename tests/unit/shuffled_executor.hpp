#pragma once

#include <map>
#include <random>
#include <vector>

#include "kernels/host/host_device.hpp"
#include "plan/tally.hpp"

namespace outcore::test {

/// Runs instructions on the calling thread, with host memory standing in for every GPU and for scratch. It
/// takes them in a random order that keeps only their declared dependencies, so one that is missing corrupts
/// the result.
class ShuffledExecutor final : public InstructionSink {
 public:
  explicit ShuffledExecutor(std::uint64_t seed, Device& gpu = host::device()) : engine_(seed), gpu_(gpu) {}

  void push(Instruction instruction) override { waiting_.push_back(std::move(instruction)); }
  void drain() override;

  Tally tally;
  std::map<int, double> flops_by_gpu;

 private:
  std::byte* address(const Binding& binding);
  void run(const Instruction& instruction);

  std::mt19937_64 engine_;
  Device& gpu_;
  std::vector<Instruction> waiting_;
  std::map<std::pair<Tier, int>, std::vector<std::byte>> memories_;
};

}  // namespace outcore::test
