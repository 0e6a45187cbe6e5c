#pragma once

#include "kernels/portable/reflector.hpp"

// Loops over short vectors, inlined into callers that are compiled for each instruction set. A BLAS call
// would cost as much as the work.

namespace outcore::portable {

/// xᴴ y
template <class T>
OUTCORE_PORTABLE T dot(const T* x, const T* y, Index count) {
  Real<T> real = 0;
  Real<T> imaginary = 0;
#pragma omp simd reduction(+ : real, imaginary)
  for (Index i = 0; i < count; ++i) {
    real += re(conj(x[i]) * y[i]);
    if constexpr (!is_real<T>) imaginary += im(conj(x[i]) * y[i]);
  }
  return make<T>(real, imaginary);
}

/// y += α x
template <class T>
OUTCORE_PORTABLE void add_multiple(T alpha, const T* x, T* y, Index count) {
#pragma omp simd
  for (Index i = 0; i < count; ++i) y[i] += x[i] * alpha;
}

/// y −= α u + β v
template <class T>
OUTCORE_PORTABLE void subtract_two(T alpha, const T* u, T beta, const T* v, T* y, Index count) {
#pragma omp simd
  for (Index i = 0; i < count; ++i) y[i] -= u[i] * alpha + v[i] * beta;
}

/// x ← the v of a reflector that was made from it. Returns β.
template <class T>
OUTCORE_PORTABLE T make_reflector(const Reflector<T>& reflector, T* x, Index count) {
  x[0] = reflector.entry(0, x[0]);
  for (Index i = 1; i < count; ++i) x[i] = reflector.entry(1, x[i]);
  return convert<T>(reflector.beta);
}

/// A short x ← the v of its reflector. Returns β.
template <class T>
OUTCORE_PORTABLE T turn_into_reflector(T* x, Index count) {
  double tail = 0;
#pragma omp simd reduction(+ : tail)
  for (Index i = 1; i < count; ++i) tail += squared(x[i]);
  return make_reflector(Reflector<T>::of(convert<Wide<T>>(x[0]), tail), x, count);
}

}  // namespace outcore::portable
