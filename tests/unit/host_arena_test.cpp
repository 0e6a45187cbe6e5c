#include "execute/host_arena.hpp"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

namespace outcore::test {
namespace {

Bytes resident_bytes(std::byte* data, Bytes bytes) {
  std::vector<unsigned char> pages(ceil_div(bytes, getpagesize()));
  EXPECT_EQ(mincore(data, bytes, pages.data()), 0);
  return std::ranges::count_if(pages, [](unsigned char page) { return (page & 1U) != 0; }) * getpagesize();
}

// Each size ends inside a huge page, which the system would make resident as a whole.
TEST(HostArena, TakesNoRamBeyondItsSize) {
  for (const Bytes size : {3 * MiB + 64 * KiB, 4 * MiB - 64 * KiB, 16 * MiB + 64 * KiB, 33 * MiB}) {
    const HostArena arena(size);
    arena.touch({0, size}, 1);
    EXPECT_EQ(resident_bytes(arena.data(), size + MiB), size);
  }
}

}  // namespace
}  // namespace outcore::test
