#pragma once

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
void synchronize_warp();

/// The value of the lane whose number differs from this one's in the bits of `distance`.
double exchange(double value, int distance);

}  // namespace emulated
