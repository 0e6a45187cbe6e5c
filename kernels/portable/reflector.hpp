#pragma once

#include "kernels/portable/numbers.hpp"

namespace outcore::portable {

/// The H = I − v vᴴ with H x = β e₀. H is Hermitian as well as unitary, and for that β is complex.
template <class T>
struct Reflector {
  Wide<T> head;  ///< This is v₀.
  double scale;  ///< This is vᵢ / xᵢ for i > 0.
  Wide<T> beta;

  /// Takes x₀ and Σ_{i>0} |xᵢ|². The matrix is scaled, so a tail whose square could underflow counts as zero.
  OUTCORE_PORTABLE static Reflector of(Wide<T> first, double tail_squared) {
    if (tail_squared < 1e-200) return {{}, 0, first};
    const double modulus = sqrt(squared(first));
    const Wide<T> phase = modulus > 1e-140 ? first * (1 / modulus) : make<Wide<T>>(1.0);
    const double norm = sqrt(squared(first) + tail_squared);
    const double factor = 1 / sqrt(norm * (norm + modulus));
    return {phase * ((modulus + norm) * factor), factor, phase * -norm};
  }

  /// Entries of about 1 leave the upper half of the exponent's range free. Sums of squares that are taken of
  /// magnified entries use it, so that a tail down to 10⁻²⁴⁰ still counts.
  static constexpr double magnification = 0x1p475;

  /// Takes x₀ and Σ_{i>0} |magnification xᵢ|².
  OUTCORE_PORTABLE static Reflector of_magnified(Wide<T> first, double tail_squared) {
    const Reflector magnified = of(first * magnification, tail_squared);
    return {magnified.head, magnified.scale * magnification, magnified.beta * (1 / magnification)};
  }

  /// Returns vᵢ, given xᵢ.
  [[nodiscard]] OUTCORE_PORTABLE T entry(Index i, T x) const {
    return convert<T>(i == 0 ? head : convert<Wide<T>>(x) * scale);
  }
};

/// Addresses a band by the indices of the full matrix. Its tile has `above` rows above the main diagonal.
template <class T>
Block<T> band_as_matrix(TileView band, Index above = 0) {
  return {band.as<T>() + above, band.cols, band.cols, band.ld - 1};
}

/// A sweep's progress counts its finished steps. Step k shares a row with step k + 1 of the sweep before it.
OUTCORE_PORTABLE int progress_needed(int step) { return step + 2; }

inline constexpr int sweep_finished = 1 << 30;

}  // namespace outcore::portable
