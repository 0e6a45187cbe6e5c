#include "plan/buffer_pool.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace outcore::test {
namespace {

/// Whether `size` bytes in a row are not in use.
bool has_gap(const std::vector<bool>& in_use, Bytes size) {
  return std::search_n(in_use.begin(), in_use.end(), size, false) != in_use.end();
}

TEST(BufferPool, FindsAPlaceExactlyWhenThereIsOne) {
  constexpr Bytes capacity = 300;
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    BufferPool pool(capacity, capacity);
    std::vector<bool> in_use(capacity);
    std::vector<Buffer> buffers;
    for (BufferId id = 1; id < 2000; ++id) {
      const auto size = static_cast<Bytes>(1 + random() % (id % 5 == 0 ? 60 : 6));
      const std::optional<Bytes> offset = pool.find(size, 20);
      ASSERT_EQ(offset.has_value(), has_gap(in_use, size));
      if (offset) {
        ASSERT_LE(*offset + size, capacity);
        ASSERT_EQ(std::count(in_use.begin() + *offset, in_use.begin() + *offset + size, true), 0);
        std::vector<Buffer> replaced;
        buffers.push_back(pool.take(*offset, size, id, replaced));
        std::fill_n(in_use.begin() + *offset, size, true);
      }
      if (!offset || random() % 4 != 0) {
        std::swap(buffers[random() % buffers.size()], buffers.back());
        pool.retire(buffers.back().offset);
        std::fill_n(in_use.begin() + buffers.back().offset, buffers.back().size, false);
        buffers.pop_back();
      }
      ASSERT_EQ(pool.spare(), std::count(in_use.begin(), in_use.end(), false));
    }
  }
}

}  // namespace
}  // namespace outcore::test
