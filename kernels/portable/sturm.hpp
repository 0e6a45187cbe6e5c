#pragma once

#include <cstdint>
#include <cstring>

#include "kernels/portable/numbers.hpp"

namespace outcore::portable {

/// The columns of the f64 tile that holds a Hermitian tridiagonal Φ T Φᴴ, where T is real and Φ is diagonal.
/// coupling(i) = T(i, i − 1) ≥ 0, and coupling(0) = 0.
struct Tridiagonal {
  enum Column : std::uint8_t { diagonal, coupling, coupling_squared, phase_re, phase_im, columns };
};

/// The next pivot of T − x I = L D Lᵀ. As many are negative as T has eigenvalues up to x.
OUTCORE_PORTABLE double next_pivot(double pivot, double diagonal, double coupling_squared, double x) {
  const double next = (diagonal - x) - coupling_squared / pivot;
  return next == 0 ? -1e-300 : next;
}

/// Bisects the bit patterns of the doubles, rather than an interval. So a fixed number of steps gives every
/// digit that the counts hold, and all searches share one tree of guesses, which keeps their results in
/// order.
class Bisection {
 public:
  static constexpr int steps(DType precision) { return is_double_precision(precision) ? 64 : 37; }

  [[nodiscard]] OUTCORE_PORTABLE double guess() const { return value_of(key_); }
  [[nodiscard]] OUTCORE_PORTABLE double result() const { return value_of(least_above_); }

  OUTCORE_PORTABLE void learn(bool guess_is_enough) {
    if (guess_is_enough) least_above_ = key_;
    key_ += guess_is_enough ? -step_ : step_;
    step_ /= 2;
  }

 private:
  /// Tiny numbers count as zero, since subnormal ones are slow.
  OUTCORE_PORTABLE static double value_of(std::int64_t key) {
    const std::int64_t bits = key < 0 ? -key : key;
    double magnitude = 0;
    memcpy(&magnitude, &bits, sizeof bits);
    if (magnitude < 1e-200) return 0;
    return key < 0 ? -magnitude : magnitude;
  }

  std::int64_t key_ = 0;
  std::int64_t step_ = std::int64_t{1} << 62;
  std::int64_t least_above_ = 0;
};

}  // namespace outcore::portable
