#pragma once

#include <cmath>
#include <stdexcept>
#include <type_traits>

#include "kernels/tile/tile_view.hpp"

// Numbers and views for element loops that compile for both the host and a GPU. std::complex does not, and
// its product has a branch for infinities that keeps loops from being vectorized.

#ifdef __CUDACC__
#define OUTCORE_PORTABLE __host__ __device__ __forceinline__
#else
#define OUTCORE_PORTABLE __attribute__((always_inline)) inline
#endif

namespace outcore::portable {

template <class R>
struct alignas(2 * sizeof(R)) Complex {
  R re;
  R im;

  OUTCORE_PORTABLE Complex operator+(Complex b) const { return {re + b.re, im + b.im}; }
  OUTCORE_PORTABLE Complex operator-(Complex b) const { return {re - b.re, im - b.im}; }
  OUTCORE_PORTABLE Complex operator*(Complex b) const {
    return {re * b.re - im * b.im, re * b.im + im * b.re};
  }
  OUTCORE_PORTABLE Complex operator*(R b) const { return {re * b, im * b}; }
  OUTCORE_PORTABLE void operator+=(Complex b) { *this = *this + b; }
  OUTCORE_PORTABLE void operator-=(Complex b) { *this = *this - b; }
};

template <class T>
inline constexpr bool is_real = std::is_floating_point_v<T>;

template <class T>
OUTCORE_PORTABLE auto re(T x) {
  if constexpr (is_real<T>) {
    return x;
  } else {
    return x.re;
  }
}

template <class T>
using Real = decltype(re(T{}));

template <class T>
OUTCORE_PORTABLE Real<T> im(T x) {
  if constexpr (is_real<T>) {
    return 0;
  } else {
    return x.im;
  }
}

/// A real T drops the imaginary part.
template <class T, class R>
OUTCORE_PORTABLE T make(R real, R imaginary = 0) {
  if constexpr (is_real<T>) {
    return static_cast<T>(real);
  } else {
    return {static_cast<Real<T>>(real), static_cast<Real<T>>(imaginary)};
  }
}

template <class T>
OUTCORE_PORTABLE T conj(T x) {
  return make<T>(re(x), -im(x));
}

template <class T, class From>
OUTCORE_PORTABLE T convert(From x) {
  return make<T>(re(x), im(x));
}

/// This is T in double precision.
template <class T>
using Wide = std::conditional_t<is_real<T>, double, Complex<double>>;

/// |x|², which for single precision neither underflows nor overflows.
template <class T>
OUTCORE_PORTABLE double squared(T x) {
  const auto wide = convert<Wide<T>>(x);
  return re(wide * conj(wide));
}

/// Kahan's sum, whose error does not grow with the number of terms.
template <class T>
struct CompensatedSum {
  T total{};
  T excess{};  ///< Rounding has added this to the total.

  OUTCORE_PORTABLE void add(T term) {
    const T corrected = term - excess;
    const T next = total + corrected;
    excess = (next - total) - corrected;
    total = next;
  }
};

/// Returns the larger of |re x| and |im x|.
template <class T>
OUTCORE_PORTABLE Real<T> largest_part(T x) {
  const Real<T> real = re(x) < 0 ? -re(x) : re(x);
  const Real<T> imaginary = im(x) < 0 ? -im(x) : im(x);
  return real > imaginary ? real : imaginary;
}

/// This is a TileView whose entries have a type.
template <class T>
struct Block {
  T* data;
  Index rows;
  Index cols;
  Index ld;

  OUTCORE_PORTABLE T& operator()(Index row, Index col) const { return data[row + col * ld]; }
};

template <class T>
Block<T> block_of(TileView view) {
  return {view.as<T>(), view.rows, view.cols, view.ld};
}

/// This is a block whose rows need not be neighbours in memory, such as a transposed one.
template <class T>
struct Strided {
  T* data;
  Index down;
  Index across;

  OUTCORE_PORTABLE T& operator()(Index row, Index col) const { return data[row * down + col * across]; }
};

/// Does what outcore::dispatch does, with the portable types.
template <class Body>
void dispatch(DType dtype, Body&& body) {
  switch (dtype) {
    case DType::f32: return body(float{});
    case DType::f64: return body(double{});
    case DType::c64: return body(Complex<float>{});
    case DType::c128: return body(Complex<double>{});
    case DType::f16:
    case DType::bf16: throw std::logic_error("a kernel that cannot take half precision was given it");
  }
}

}  // namespace outcore::portable
