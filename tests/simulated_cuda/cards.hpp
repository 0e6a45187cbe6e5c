#pragma once

#include <cstddef>

namespace simulated {

int current_gpu();

/// The free memory of the thread's current GPU.
std::size_t free_bytes();

}  // namespace simulated
