#include "support/checksum.hpp"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "support/mix_bits.hpp"

namespace outcore {

std::uint64_t checksum(std::span<const std::byte> data, Bytes offset) {
  std::uint64_t sum = 0;
  for (Bytes done = 0; done < std::ssize(data); done += checksum_block) {
    sum += XXH3_64bits_withSeed(data.data() + done, std::min(checksum_block, std::ssize(data) - done),
                                (offset + done) / checksum_block);
  }
  return sum;
}

std::uint64_t linear_checksum(std::span<const std::byte> data, Bytes offset) {
  constexpr Bytes word = 8;
  std::uint64_t sum = 0;
  for (Bytes done = 0; done < std::ssize(data);) {
    const Bytes start = (offset + done) % word;
    const Bytes count = std::min(word - start, std::ssize(data) - done);
    std::array<std::uint32_t, 2> halves{};
    if (count == word) {
      std::memcpy(halves.data(), &data[done], word);
    } else {
      std::memcpy(reinterpret_cast<std::byte*>(halves.data()) + start, &data[done], count);
    }
    const std::uint64_t weight = mix_bits((offset + done) / word + 1);
    sum += halves[0] * (weight | 1U) + halves[1] * (std::rotl(weight, 32) | 1U);
    done += count;
  }
  return sum;
}

}  // namespace outcore
