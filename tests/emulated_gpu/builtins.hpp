#pragma once

// Comes before a file of kernels/cuda/own, and turns it into plain C++ in a namespace of its own.

#include <cmath>
#include <type_traits>

#include "tests/emulated_gpu/threads.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier)
#define __global__
#define __device__
#define __grid_constant__
#define __shared__ static
#define __launch_bounds__(threads)
#define __syncthreads emulated::synchronize_block
#define __threadfence()
#define __shfl_sync(mask, value, lane) static_cast<decltype(value)>(emulated::exchange(value, lane))
#define __dp4a emulated::add_products_of_bytes
#define __byte_perm emulated::permute_bytes
#define __umulhi(a, b) static_cast<unsigned>(std::uint64_t{a} * (b) >> 32U)
// NOLINTEND(bugprone-reserved-identifier)
#define atomicAdd(counter, step) ((*(counter) += (step)) - (step))
#define threadIdx emulated::thread_index
#define blockIdx emulated::block_index
#define blockDim emulated::block_size
#define gridDim emulated::grid_size
#define cuda emulated_cuda

#include "kernels/cuda/own_kernels.hpp"

namespace outcore::cuda::own {

// CUDA has these for both precisions.
using std::fabs, std::ilogb, std::ldexp, std::llrint;

template <std::size_t shared_bytes = 0, class... Parameters>
void launch(Queue /*queue*/, Index blocks, int threads, void (*kernel)(Parameters...),
            std::type_identity_t<Parameters>... arguments) {
  emulated::run_grid(blocks, threads, [&] { kernel(arguments...); });
}

template <class Kernel>
bool can_run(Queue /*queue*/, Kernel* /*kernel*/, int /*bytes*/) {
  return true;
}

template <class T>
T& large_shared() {
  static T memory;
  return memory;
}

template <class Fragment>
Fragment multiply_add(const Fragment& a, double b0, double b1, Fragment c) {
  const emulated::Offers& all = emulated::share({a.x[0], a.x[1], a.x[2], a.x[3], b0, b1});
  const unsigned lane = threadIdx.x % all.size();
  for (unsigned e = 0; e < 4; ++e) {
    for (unsigned k = 0; k < 8; ++k)
      c.x[e] +=
          all[lane / 4 * 4 + k / 2][e / 2 * 2 + k % 2] * all[(lane % 4 * 2 + e % 2) * 4 + k / 2][4 + k % 2];
  }
  return c;
}

using emulated::finish_copies;
using emulated::start_copy;

}  // namespace outcore::cuda::own
