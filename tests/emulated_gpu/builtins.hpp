#pragma once

// Comes before a file of kernels/cuda/own, and turns it into plain C++ in a namespace of its own.

#include <type_traits>

#include "tests/emulated_gpu/threads.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier)
#define __global__
#define __device__
#define __shared__ static
#define __launch_bounds__(threads)
#define __syncthreads emulated::synchronize_block
#define __threadfence()
#define __shfl_sync(mask, value, lane) static_cast<decltype(value)>(emulated::exchange(value, lane))
// NOLINTEND(bugprone-reserved-identifier)
#define atomicAdd(counter, step) ((*(counter) += (step)) - (step))
#define threadIdx emulated::thread_index
#define blockIdx emulated::block_index
#define blockDim emulated::block_size
#define gridDim emulated::grid_size
#define cuda emulated_cuda

#include "kernels/cuda/own_kernels.hpp"

namespace outcore::cuda::own {

template <class... Parameters>
void launch(Queue /*queue*/, Index blocks, int threads, void (*kernel)(Parameters...),
            std::type_identity_t<Parameters>... arguments) {
  emulated::run_grid(blocks, threads, [&] { kernel(arguments...); });
}

}  // namespace outcore::cuda::own
