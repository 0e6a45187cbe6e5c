#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

// Numbers that are shorter than a float. Rounding is to the nearest, ties to even, and is for finite numbers.
// There are no branches, so that loops over these vectorize.

namespace outcore {

struct Half {
  std::uint16_t bits;
};

struct BrainFloat {
  std::uint16_t bits;
};

inline float value_of(Half half) {
  // Moved into a float's fields, the number is 2¹¹² too small, subnormals included.
  const std::uint32_t magnitude = (half.bits & 0x7fffU) << 13U;
  const std::uint32_t special = (half.bits & 0x7c00U) == 0x7c00U ? 0x7f800000U : 0;
  const auto scaled = std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) * 0x1p112F);
  return std::bit_cast<float>(scaled | special | (half.bits & 0x8000U) << 16U);
}

inline float value_of(BrainFloat upper) { return std::bit_cast<float>(std::uint32_t{upper.bits} << 16U); }

/// The bits of x, with the last `dropped` rounded away. What would round up to Inf is rounded down.
inline std::uint32_t rounded_bits(float x, unsigned dropped) {
  const auto bits = std::bit_cast<std::uint32_t>(x);
  const std::uint32_t magnitude = bits & 0x7fffffffU;
  const std::uint32_t raised = magnitude + (1U << (dropped - 1)) - 1 + (magnitude >> dropped & 1U);
  return (std::min(raised, 0x7f7fffffU) >> dropped << dropped) | (bits & 0x80000000U);
}

inline float to_tf32(float x) { return std::bit_cast<float>(rounded_bits(x, 13)); }

inline BrainFloat to_brain_float(float x) { return {static_cast<std::uint16_t>(rounded_bits(x, 16) >> 16U)}; }

/// Requires |x| ≤ 65,504.
inline Half to_half(float x) {
  const auto bits = std::bit_cast<std::uint32_t>(x);
  const auto size = std::bit_cast<float>(bits & 0x7fffffffU);
  const std::uint32_t normal = (rounded_bits(size, 13) - (112U << 23U)) >> 13U;
  // Beside ½, a float's last bit is worth as much as a subnormal half's.
  const std::uint32_t subnormal =
      std::bit_cast<std::uint32_t>(size + 0.5F) - std::bit_cast<std::uint32_t>(0.5F);
  return {static_cast<std::uint16_t>((size < 0x1p-14F ? subnormal : normal) | (bits >> 16U & 0x8000U))};
}

}  // namespace outcore
