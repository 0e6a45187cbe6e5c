#pragma once

#include "kernels/cuda/own_kernels.hpp"
#include "kernels/portable/numbers.hpp"

// The kernels in this folder use few of CUDA's built-ins, and start through launch(). So the tests can also
// compile them as plain C++, against tests/emulated_gpu/builtins.hpp, and run them where there is no GPU.

namespace outcore::cuda::own {

using namespace portable;

inline constexpr int warp_size = 32;

/// This power of two makes every subnormal number of the type a normal one.
template <class T>
inline constexpr float subnormal_lift = sizeof(Real<T>) == sizeof(float) ? 0x1p24F : 0x1p53F;

#ifdef __CUDACC__
#define OUTCORE_UNROLL(count) _Pragma(OUTCORE_AS_TEXT(unroll count))
#define OUTCORE_AS_TEXT(words) #words

template <std::size_t shared_bytes = 0, class... Parameters>
void launch(Queue queue, Index blocks, int threads, void (*kernel)(Parameters...),
            std::type_identity_t<Parameters>... arguments) {
  void* addresses[] = {&arguments...};
  queue.check(cudaLaunchKernel(reinterpret_cast<const void*>(kernel), dim3(blocks), dim3(threads), addresses,
                               shared_bytes, static_cast<cudaStream_t>(queue.stream)));
}
#else
#define OUTCORE_UNROLL(count)
#endif

// The whole warp must call these two.

template <class T>
__device__ T from_lane(int lane, T value) {
  const auto real = __shfl_sync(~0U, re(value), lane);
  if constexpr (is_real<T>) {
    return real;
  } else {
    return {real, __shfl_sync(~0U, im(value), lane)};
  }
}

template <class T>
__device__ T warp_sum(T value) {
  const int lane = threadIdx.x % warp_size;
  for (int distance = warp_size / 2; distance > 0; distance /= 2) value += from_lane(lane ^ distance, value);
  return value;
}

constexpr Index blocks_for(Index items, Index per_block) { return (items + per_block - 1) / per_block; }

}  // namespace outcore::cuda::own
