#pragma once

#include <cstddef>
#include <span>

// On a machine with several NUMA nodes, these keep a GPU's work on the node that its link ends in. They do
// nothing on any other, or where the system refuses. A GPU is named by CUDA's number for it.

namespace outcore {

/// Confines the calling thread to those of its cores that are near the GPU, if there are any.
void run_near_gpu(int gpu);

/// Asks that these pages, which nothing has touched yet, be taken from the GPU's node while it has room.
void allocate_near_gpu(std::span<std::byte> pages, int gpu);

}  // namespace outcore
