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

}  // namespace outcore
