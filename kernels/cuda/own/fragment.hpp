#pragma once

#include "kernels/cuda/own/common.hpp"

// Small f64 products on the tensor cores, and copies that run beside them. Both need sm_80: see can_run().

namespace outcore::cuda::own {

/// A lane's part of a warp's 16 × 8 matrix. Lane 4g + t has columns 2t and 2t + 1 of rows g and g + 8.
struct Fragment {
  double x[4];
};

#ifdef __CUDACC__

/// c + a b, of which lane 4g + t gives b(2t, g) and b(2t + 1, g). The whole warp must call it.
inline __device__ Fragment multiply_add(const Fragment& a, double b0, double b1, Fragment c) {
  // The instructions expect inner indices t and t + 4. Any others do, if both factors have the same.
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+d"(c.x[0]), "+d"(c.x[1]), "+d"(c.x[2]), "+d"(c.x[3])
      : "d"(a.x[0]), "d"(a.x[2]), "d"(a.x[1]), "d"(a.x[3]), "d"(b0), "d"(b1));
#elif __CUDA_ARCH__ >= 800
  OUTCORE_UNROLL(4)
  for (int e = 0; e < 4; ++e) {
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
        : "+d"(c.x[e & 2]), "+d"(c.x[e | 1])
        : "d"(a.x[e]), "d"(e % 2 == 0 ? b0 : b1));
  }
#endif
  return c;
}

/// Copies from global to shared memory. The value has arrived once this thread's finish_copies() returns.
template <class R>
__device__ void start_copy(const R& from, R& to) {
#if __CUDA_ARCH__ >= 800
  asm volatile(
      "cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(static_cast<unsigned>(__cvta_generic_to_shared(&to))),
      "l"(&from), "n"(sizeof(R))
      : "memory");
#endif
}

inline __device__ void finish_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

/// Tells whether the kernel was compiled with the above, and this GPU lets it have so much of large_shared().
template <class Kernel>
bool can_run(Queue queue, Kernel* kernel, int shared_bytes) {
  int gpu = 0;
  int most_bytes = 0;
  cudaFuncAttributes attributes{};
  queue.check(cudaGetDevice(&gpu));
  queue.check(cudaDeviceGetAttribute(&most_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, gpu));
  queue.check(cudaFuncGetAttributes(&attributes, kernel));
  if (attributes.ptxVersion < 80 || shared_bytes > most_bytes) return false;
  if (attributes.maxDynamicSharedSizeBytes < shared_bytes)
    queue.check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes));
  return true;
}

/// The shared memory that launch() was asked for, which may pass the 48 KiB of __shared__ variables.
template <class T>
__device__ T& large_shared() {
  extern __shared__ double2 memory[];
  return *reinterpret_cast<T*>(memory);
}

#endif

}  // namespace outcore::cuda::own
