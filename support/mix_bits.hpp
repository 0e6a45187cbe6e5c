#pragma once

#include <cstdint>

namespace outcore {

/// SplitMix64 adds this to its state at each step.
inline constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;

/// SplitMix64's finalizer: a bijection in which each bit of the input sways every bit of the output.
#ifdef __CUDACC__
__host__ __device__
#endif
    constexpr std::uint64_t
    mix_bits(std::uint64_t x) {
  x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27U)) * 0x94d049bb133111eb;
  return x ^ (x >> 31U);
}

}  // namespace outcore
