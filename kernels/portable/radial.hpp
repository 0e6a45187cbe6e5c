#pragma once

#include "kernels/portable/numbers.hpp"

namespace outcore {

/// A kernel's value as a function of r², where r is the distance between two points in length scales.
struct RadialFunction {
  KernelKind kind = KernelKind::rbf;
  bool is_derivative = false;  ///< It gives −r k′(r), the derivative by the logarithm of the length scale.

  OUTCORE_PORTABLE double operator()(double squares) const {
    constexpr double far = 1e7;  // Every kernel has underflowed to zero here, and no power of r overflows.
    if (squares > far) return 0;
    if (kind == KernelKind::rbf) return (is_derivative ? squares : 1) * exp(-squares / 2);
    // A Matérn kernel of order ν is a polynomial in s = √(2ν) r, times exp(−s).
    const double s = sqrt((2 * static_cast<int>(kind) - 1) * squares);
    double polynomial = is_derivative ? s : 1;
    if (kind == KernelKind::matern32) polynomial = is_derivative ? s * s : 1 + s;
    if (kind == KernelKind::matern52) polynomial = is_derivative ? s * s * (1 + s) / 3 : 1 + s + s * s / 3;
    return polynomial * exp(-s);
  }
};

}  // namespace outcore
