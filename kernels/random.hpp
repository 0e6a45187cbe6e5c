#pragma once

#include <cstdint>

#include "outcore/types.hpp"

namespace outcore {

/// An endless matrix of numbers uniform on [−1, 1), each a function of (seed, row, column) alone.
/// Rows and columns are below 2³².
class RandomField {
 public:
  constexpr explicit RandomField(std::uint64_t seed) : key_(mix(seed + golden_ratio)) {}

  constexpr double operator()(Index row, Index col) const {
    const auto position = static_cast<std::uint64_t>(col) << 32U | static_cast<std::uint64_t>(row);
    const auto bits = static_cast<std::int64_t>(mix(key_ + position * golden_ratio) >> 11U);
    return static_cast<double>(bits) * 0x1p-52 - 1;
  }

 private:
  static constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;

  /// SplitMix64's output function.
  static constexpr std::uint64_t mix(std::uint64_t x) {
    x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27U)) * 0x94d049bb133111eb;
    return x ^ (x >> 31U);
  }

  std::uint64_t key_;
};

}  // namespace outcore
