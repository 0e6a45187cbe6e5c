#pragma once

#include "kernels/tile/tile_view.hpp"
#include "support/rounding.hpp"

// Products on integer tensor cores, by Ozaki's scheme II (arXiv 2504.08009). Each row of A and each column of
// B is scaled by a power of two until its 2-norm is just under √(P/2), and is rounded to integers. P is a
// product of coprime moduli up to 256. The residues are multiplied exactly, modulus by modulus, and the
// Chinese remainder theorem gives the integer product back. docs/reference/precision.md has the error bound.

namespace outcore {

constexpr int moduli_count(DType dtype) {
  return is_double_precision(dtype) ? (is_complex(dtype) ? 16 : 15) : 8;
}

/// A plane is an INT8 matrix of residues. A complex number has two residues for each modulus.
constexpr int plane_count(DType dtype) { return moduli_count(dtype) * (is_complex(dtype) ? 2 : 1); }

/// An INT32 holds the sum of this many products of residues, with a bit to spare.
inline constexpr Index deepest_residue_panel = Index{1} << 16;

/// Up to this many panels lie on a GPU at once.
inline constexpr int most_residue_panels = 256;

/// One operand of a product. Its lines are A's rows or B's columns, and each is stored as a column of `depth`
/// entries. The memory holds the entries themselves, then the planes, and then each line's power of two.
struct ResiduePanel {
  std::byte* data = nullptr;
  DType dtype = DType::f64;
  Index depth = 0;
  Index lines = 0;

  /// The tensor cores take multiples of this in every dimension.
  static constexpr Index granule = 16;

  [[nodiscard]] constexpr Index padded_depth() const { return round_up(depth, depth < 1024 ? granule : 128); }
  [[nodiscard]] constexpr Index plane_bytes() const { return padded_depth() * round_up(lines, granule); }
  [[nodiscard]] constexpr Bytes bytes() const {
    return (size_of(dtype) + plane_count(dtype)) * plane_bytes() +
           round_up(lines, granule) * Bytes{sizeof(int)};
  }

  [[nodiscard]] TileView entries() const { return {data, dtype, depth, lines, padded_depth()}; }
  [[nodiscard]] std::int8_t* plane(Index index) const {
    return reinterpret_cast<std::int8_t*>(data) + (size_of(dtype) + index) * plane_bytes();
  }
  [[nodiscard]] int* exponents() const { return reinterpret_cast<int*>(plane(plane_count(dtype))); }
};

/// What the conversion of a panel has noticed in any of its lines.
struct PanelFindings {
  int has_invalid_entry = 0;  ///< An entry is not finite.
  int is_rounded = 0;         ///< An entry has lost bits on its way to an integer.
  /// More than a quarter of a line's entries are under a sixteenth of that line's root mean square.
  int is_uneven = 0;
};

/// to ← from, which is transposed, conjugated or both.
struct PanelCopy {
  TileView from;
  TileView to;
  bool transposes = false;
  bool conjugates = false;
};

/// c ← α aᴴ b + β c. With β = 0, c is not read.
struct ResidueProduct {
  Scalar alpha = 1;
  ResiduePanel a;
  ResiduePanel b;
  Scalar beta = 0;
  TileView c;
  bool is_hermitian = false;  ///< Only the lower triangle of c is touched.
};

/// Exact products c ← aᵀ b of `count` pairs of INT8 matrices. All sizes are multiples of the panels' granule,
/// the columns of each matrix have no gaps, and neither have the results.
struct IntegerProducts {
  const std::int8_t* a = nullptr;
  const std::int8_t* b = nullptr;
  std::int32_t* c = nullptr;
  Shape shape;
  Index depth = 0;
  Index count = 0;
  Index a_stride = 0;
  Index b_stride = 0;
};

/// The steps of an emulated product on one GPU stream. Each call returns once it is queued.
class ResidueArithmetic {
 public:
  virtual ~ResidueArithmetic() = default;

  virtual void copy_to_panel(const PanelCopy& job) = 0;
  /// Makes the planes and the exponents from the entries. It only ever sets the flags of `findings`.
  virtual void convert(const ResiduePanel& panel, PanelFindings* findings) = 0;
  /// Multiplies two panels, and takes c in blocks whose INT32 sums fit in the stream's workspace.
  virtual void multiply(const ResidueProduct& job) = 0;
};

}  // namespace outcore
