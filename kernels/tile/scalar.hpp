#pragma once

#include <cmath>
#include <complex>
#include <stdexcept>
#include <type_traits>

#include "outcore/types.hpp"

namespace outcore {

template <class T>
using RealOf = decltype(std::real(T{}));

template <class T>
inline constexpr bool is_complex_v = !std::is_same_v<T, RealOf<T>>;

/// Calls `body` with a zero of the C++ type that `dtype` names: where a run-time type becomes a template's.
template <class Body>
decltype(auto) dispatch(DType dtype, Body&& body) {
  switch (dtype) {
    case DType::f32: return body(float{});
    case DType::f64: return body(double{});
    case DType::c64: return body(std::complex<float>{});
    case DType::c128: break;
    case DType::f16:
    case DType::bf16: throw std::logic_error("a kernel that cannot take half precision was given it");
  }
  return body(std::complex<double>{});
}

/// Picks the s, d, c or z form of a vendor routine.
template <class T, class S, class D, class C, class Z>
constexpr auto for_type(S s, D d, C c, Z z) {
  if constexpr (std::is_same_v<T, float>) {
    return s;
  } else if constexpr (std::is_same_v<T, double>) {
    return d;
  } else if constexpr (std::is_same_v<T, std::complex<float>>) {
    return c;
  } else {
    return z;
  }
}

/// Rounds any real or complex number to T; a real T takes the real part.
template <class T, class From>
T scalar_cast(From value) {
  if constexpr (is_complex_v<T>) {
    return {static_cast<RealOf<T>>(std::real(value)), static_cast<RealOf<T>>(std::imag(value))};
  } else {
    return static_cast<T>(std::real(value));
  }
}

/// Unlike std::conj, keeps a real number real.
template <class T>
T conjugate(T value) {
  if constexpr (is_complex_v<T>) {
    return std::conj(value);
  } else {
    return value;
  }
}

/// |re| + |im|: within √2 of the modulus, and much cheaper.
template <class T>
double magnitude(T value) {
  if constexpr (is_complex_v<T>) {
    return std::abs(static_cast<double>(value.real())) + std::abs(static_cast<double>(value.imag()));
  } else {
    return std::abs(static_cast<double>(value));
  }
}

template <class T>
bool is_finite(T value) {
  return std::isfinite(std::real(value)) && std::isfinite(std::imag(value));
}

/// The larger of the two, or NaN if either is: std::max would let a NaN pass a check.
inline double max_or_nan(double a, double b) { return std::isnan(a) || a > b ? a : b; }

}  // namespace outcore
