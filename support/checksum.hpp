#pragma once

#include <cstdint>
#include <span>

#include "support/sizes.hpp"

namespace outcore {

inline constexpr Bytes checksum_block = 64 * KiB;

/// The sum of each block's XXH3, seeded with the block's number. So data can be checked in pieces: a piece
/// starts at `offset`, a multiple of the block, and the pieces' checksums add up to that of the whole.
std::uint64_t checksum(std::span<const std::byte> data, Bytes offset = 0);

/// A weaker sum that is linear in the bytes: it adds up over pieces of any size and place, and zeros add
/// nothing.
std::uint64_t linear_checksum(std::span<const std::byte> data, Bytes offset);

/// SplitMix64's finalizer: a bijection in which each bit of the input sways every bit of the output.
constexpr std::uint64_t mix_bits(std::uint64_t x) {
  x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27U)) * 0x94d049bb133111eb;
  return x ^ (x >> 31U);
}

}  // namespace outcore
