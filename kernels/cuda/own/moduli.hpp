#pragma once

#include <array>
#include <cmath>

#include "kernels/portable/numbers.hpp"
#include "kernels/portable/residues.hpp"

// The constants that take an integer to its residues, and back. For complex numbers, each modulus p has an ι
// with ι² ≡ −1. Then x + iy ↦ (x + ιy, x − ιy) turns a complex product into two real ones, and conjugation
// swaps the two residues. The planes of x + ιy come first.

namespace outcore::cuda::own {

/// These are the largest numbers that are coprime, in the second list among those that have an ι.
inline constexpr std::array<unsigned, 15> real_moduli{256, 255, 253, 251, 247, 241, 239, 233,
                                                      229, 227, 223, 217, 211, 199, 197};
inline constexpr std::array<unsigned, 16> complex_moduli{241, 233, 229, 221, 205, 197, 193, 181,
                                                         173, 157, 149, 137, 113, 109, 101, 97};

/// This makes each scaled entry positive, so that its bytes can be read without a sign.
inline constexpr std::uint64_t entry_offset = std::uint64_t{1} << 62U;

template <class T>
struct Moduli {
  static constexpr bool is_double = sizeof(portable::Real<T>) == sizeof(double);
  static constexpr int parts = portable::is_real<T> ? 1 : 2;
  static constexpr DType dtype =
      parts == 1 ? (is_double ? DType::f64 : DType::f32) : (is_double ? DType::c128 : DType::c64);
  static constexpr int count = moduli_count(dtype);
  static constexpr int planes = plane_count(dtype);
  /// This type holds P, and its arithmetic wraps around.
  using Integer = std::conditional_t<is_double, __uint128_t, std::uint64_t>;

  static unsigned at(int index) { return parts == 1 ? real_moduli.at(index) : complex_moduli.at(index); }

  static Integer product() {
    Integer all = 1;
    for (int m = 0; m < count; ++m) all *= at(m);
    return all;
  }

  /// Returns the factor of the real part (0) or the imaginary part (1) in a plane.
  static unsigned factor(int plane, int part) {
    const unsigned p = at(plane % count);
    unsigned iota = 1;
    while (part == 1 && (iota * iota + 1) % p != 0) ++iota;
    return part == 1 && plane >= count ? p - iota : iota;
  }
};

/// A residue is a weighted sum of the integer's bytes, reduced once.
template <class T>
struct ToResidues {
  struct Plane {
    unsigned modulus;
    unsigned reciprocal;  ///< This is 2³² over the modulus, rounded up.
    unsigned start;       ///< This takes entry_offset out again, and adds half of the modulus.
    unsigned weights[Moduli<T>::parts][2];  ///< Each of these holds the weights of four bytes.
  };

  ToResidues() {
    for (int index = 0; index < Moduli<T>::planes; ++index) {
      const unsigned p = Moduli<T>::at(index % Moduli<T>::count);
      Plane& plane = planes[index] = {p, ~0U / p + 1, p / 2, {}};
      for (int part = 0; part < Moduli<T>::parts; ++part) {
        unsigned weight = Moduli<T>::factor(index, part);
        plane.start += p - static_cast<unsigned>(entry_offset % p) * weight % p;
        for (unsigned byte = 0; byte < 8; ++byte, weight = weight * 256 % p)
          plane.weights[part][byte / 4] |= weight << (byte % 4 * 8);
      }
    }
  }

  /// A scaled line's norm is at most this. The margin covers the rounding of that norm and of the quotient
  /// below.
  float largest_norm = static_cast<float>(0.99 * std::sqrt(static_cast<double>(Moduli<T>::product()) / 2));
  Plane planes[Moduli<T>::planes];
};

/// x = Σ rₘ wₘ − q P for the residues rₘ, where q is the integer that is nearest to Σ rₘ wₘ / P.
template <class T>
struct FromResidues {
  using Integer = decltype(Moduli<T>::product());

  struct Modulus {
    Integer weights[Moduli<T>::parts];
    unsigned fractions[Moduli<T>::parts];  ///< These are 2³² w / P.
    unsigned value;
    unsigned reciprocal;  ///< This is 2³² over the modulus, rounded down.
    unsigned offset;      ///< This multiple of the modulus makes every INT32 sum positive.
  };

  FromResidues() {
    for (int m = 0; m < Moduli<T>::count; ++m) {
      const unsigned p = Moduli<T>::at(m);
      moduli[m] = {{}, {}, p, ~0U / p, ((1U << 30U) / p + 1) * p};
      for (int part = 0; part < Moduli<T>::parts; ++part) {
        // The sum of two complex residues is 2x, and their difference is 2ιy.
        const unsigned divisor =
            static_cast<unsigned>(product / p % p) * Moduli<T>::parts * Moduli<T>::factor(m, part);
        std::uint64_t inverse = 1;
        while (inverse * divisor % p != 1) ++inverse;
        moduli[m].weights[part] = product / p * inverse;
        moduli[m].fractions[part] = static_cast<unsigned>((inverse << 32U) / p);
      }
    }
  }

  Integer product = Moduli<T>::product();
  Modulus moduli[Moduli<T>::count];
};

}  // namespace outcore::cuda::own
