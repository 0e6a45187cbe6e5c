#pragma once

#include <array>
#include <cstdint>
#include <functional>

// A GPU's threads as coroutines on one core. Blocks run one after the other. A thread runs until it meets a
// barrier, and the warps take turns in a random order, so that a missing barrier gives a wrong result.

namespace emulated {

struct Position {
  unsigned x = 0;
};

inline Position thread_index;
inline Position block_index;
inline Position block_size;
inline Position grid_size;

void run_grid(unsigned blocks, unsigned threads, const std::function<void()>& kernel);

void synchronize_block();

/// The value that another lane of this warp offers.
double exchange(double value, int lane);

using Offer = std::array<double, 6>;
using Offers = std::array<Offer, 32>;

/// What each lane of the warp has given.
const Offers& share(const Offer& own);

/// The target is NaN until this thread finishes its copies.
void start_copy(const float& from, float& to);
void start_copy(const double& from, double& to);
void finish_copies();

inline unsigned add_products_of_bytes(unsigned a, unsigned b, unsigned sum) {
  for (unsigned shift = 0; shift < 32; shift += 8) sum += (a >> shift & 0xffU) * (b >> shift & 0xffU);
  return sum;
}

/// Each hexadecimal digit of `selector` picks one of the eight bytes of `low` and `high`.
inline unsigned permute_bytes(unsigned low, unsigned high, unsigned selector) {
  const std::uint64_t bytes = std::uint64_t{high} << 32U | low;
  unsigned word = 0;
  for (unsigned place = 0; place < 4; ++place)
    word |= static_cast<unsigned>(bytes >> (selector >> 4 * place & 7U) * 8 & 0xffU) << 8 * place;
  return word;
}

}  // namespace emulated
