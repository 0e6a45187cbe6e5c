#include "support/checksum.hpp"

#include <xxhash.h>

#include <algorithm>

namespace outcore {

std::uint64_t checksum(std::span<const std::byte> data, Bytes offset) {
  std::uint64_t sum = 0;
  for (Bytes done = 0; done < std::ssize(data); done += checksum_block) {
    sum += XXH3_64bits_withSeed(data.data() + done, std::min(checksum_block, std::ssize(data) - done),
                                (offset + done) / checksum_block);
  }
  return sum;
}

}  // namespace outcore
