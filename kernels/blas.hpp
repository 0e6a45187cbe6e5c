#pragma once

#include <cstdint>

#include "kernels/tile/tile_view.hpp"

namespace outcore {

enum class Side : std::uint8_t { left, right };

/// The triangle of a square block that an operand is. A unit one has ones on its diagonal, whatever is
/// stored.
enum class Part : std::uint8_t { lower, unit_lower, upper };

constexpr Shape apply(Op op, Shape shape) { return op == Op::none ? shape : Shape{shape.cols, shape.rows}; }

/// Returns the op that gives op(a)ᴴ, for op none or adjoint.
constexpr Op adjoint_of(Op op) { return op == Op::none ? Op::adjoint : Op::none; }

/// Says what the error in entry (i, j) of an emulated product A B must be small against.
enum class Accuracy : std::uint8_t {
  entrywise,  ///< It is measured against entry (i, j) of |A| |B|, as in native arithmetic.
  normwise,   ///< The norm of A's row i times that of B's column j is enough for the algorithm.
};

/// The part of a Device whose calls a plan can take apart, to emulate their products on integer tensor cores.
/// Triangular and Hermitian operands are lower unless a Part says otherwise; the rest of them is never read.
class Blas {
 public:
  virtual ~Blas() = default;

  /// The largest triangles for which the device's own routine beats splitting into gemm calls.
  struct Leaves {
    Index trsm = 0;
    Index herk = 0;  ///< This is 0 if the device's herk never does.
  };
  [[nodiscard]] virtual Leaves leaves() const = 0;

  /// c ← α op(a) op(b) + β c. With β = 0, c is not read. For an f32 c, a and b may both be f16 or both bf16.
  virtual void gemm(Op op_a, Op op_b, Scalar alpha, TileView a, TileView b, Scalar beta, TileView c) = 0;

  /// c ← aᴴ b, summed over short blocks of rows. One long sum of equal terms, as a constant column gives,
  /// would round the same way at each step, and its error would grow in proportion to the rows.
  virtual void inner_products(TileView a, TileView b, TileView c) = 0;
  /// c ← α op(a) op(a)ᴴ + β c for op none or adjoint. With β = 0, c is not read.
  virtual void herk(Op op, double alpha, TileView a, double beta, TileView c) = 0;

  /// b ← op(l)⁻¹ b on the left, b op(l)⁻¹ on the right.
  virtual void trsm(Side side, Op op, TileView l, TileView b, Part part) = 0;
};

}  // namespace outcore
