#pragma once

#include <random>

#include "job/job.hpp"

namespace outcore::test {

/// The seeded choices of a property test.
struct Dice {
  explicit Dice(std::uint64_t seed) : engine(seed) {}

  Index operator()(Index low, Index high) { return std::uniform_int_distribution<Index>(low, high)(engine); }

  /// Any number of cores, and budgets from these up to a few megabytes more.
  Limits loosen(Limits least) {
    Dice& pick = *this;
    least.cpus = pick(1, 6);
    least.gpu_memory = least.gpu_memory.value_or(0) + pick(0, Index{1} << pick(12, 22));
    least.host_memory = least.host_memory.value_or(0) + pick(0, Index{1} << pick(12, 20));
    return least;
  }

  std::mt19937_64 engine;
};

}  // namespace outcore::test
