#pragma once

#include <cstdint>

#include "kernels/tile_view.hpp"

namespace outcore {

enum class Op : std::uint8_t { none, transpose, adjoint };
enum class Side : std::uint8_t { left, right };

constexpr Shape apply(Op op, Shape shape) { return op == Op::none ? shape : Shape{shape.cols, shape.rows}; }

/// op(a)ᴴ as an op on a, for op none or adjoint.
constexpr Op adjoint_of(Op op) { return op == Op::none ? Op::adjoint : Op::none; }

/// Tile arithmetic on one CPU core or one GPU stream. A GPU call returns once it is queued.
/// Triangular and Hermitian operands are lower; what lies above their diagonal is never read.
class Device {
 public:
  virtual ~Device() = default;

  /// The largest triangles for which the device's own routine beats splitting into gemm calls.
  struct Leaves {
    Index trsm = 0;
    Index herk = 0;
  };
  [[nodiscard]] virtual Leaves leaves() const = 0;

  /// c ← α op(a) op(b) + β c. With β = 0, c is not read.
  virtual void gemm(Op op_a, Op op_b, Scalar alpha, TileView a, TileView b, Scalar beta, TileView c) = 0;

  /// c ← α op(a) op(a)ᴴ + β c for op none or adjoint. With β = 0, c is not read.
  virtual void herk(Op op, double alpha, TileView a, double beta, TileView c) = 0;

  /// b ← op(l)⁻¹ b on the left, b op(l)⁻¹ on the right.
  virtual void trsm(Side side, Op op, TileView l, TileView b) = 0;

  /// c ← α op(l) b on the left, α b op(l) on the right.
  virtual void trmm(Side side, Op op, Scalar alpha, TileView l, TileView b, TileView c) = 0;

  /// a ← its Cholesky factor. `status`, in the same memory, gets 0 or the order of the first leading
  /// minor that is not positive.
  virtual void potrf(TileView a, std::int32_t* status) = 0;
};

}  // namespace outcore
