#include "kernels/arithmetic.hpp"

#include "support/sizes.hpp"

// The libraries' trsm and herk reach a fraction of their gemm's rate. Halving the triangle again and again
// leaves them only small pieces on the diagonal, and is as stable as the plain routine: no block is inverted.

namespace outcore {
namespace {

/// Returns about half of `order`, as a multiple of `leaf`.
Index split_point(Index order, Index leaf) { return round_up(order / 2, leaf); }

/// Returns the rows or columns [first, first + count) of a.
TileView slice(TileView a, bool of_rows, Index first, Index count) {
  return of_rows ? a.block(first, 0, {count, a.cols}) : a.block(0, first, {a.rows, count});
}

}  // namespace

// NOLINTBEGIN(misc-no-recursion): the depth is the logarithm of the tile size

void Trsm::operator()(Blas& device, TileView l, TileView b) const {
  const Index leaf = device.leaves().trsm;
  if (l.rows <= leaf || b.empty()) return device.trsm(side, op, l, b, part);
  const Index top = split_point(l.rows, leaf);
  const Index rest = l.rows - top;
  const bool left = side == Side::left;
  std::array diagonal{l.block(0, 0, {top, top}), l.block(top, top, {rest, rest})};
  std::array unknown{slice(b, left, 0, top), slice(b, left, top, rest)};
  const bool upper = part == Part::upper;
  if (left != (upper != (op == Op::none))) {  // This is back substitution.
    std::swap(diagonal[0], diagonal[1]);
    std::swap(unknown[0], unknown[1]);
  }
  const TileView coupling = upper ? l.block(0, top, {top, rest}) : l.block(top, 0, {rest, top});

  (*this)(device, diagonal[0], unknown[0]);
  if (left) {
    device.gemm(op, Op::none, -1, coupling, unknown[0], 1, unknown[1]);
  } else {
    device.gemm(Op::none, op, -1, unknown[0], coupling, 1, unknown[1]);
  }
  (*this)(device, diagonal[1], unknown[1]);
}

void Herk::operator()(Blas& device, TileView a, TileView c) const {
  const Index leaf = device.leaves().herk;
  // On tensor cores, the whole square takes less time than its triangle would.
  if (leaf == 0 || is_half(a.dtype)) return device.gemm(op, adjoint_of(op), alpha, a, a, beta, c);
  if (c.rows <= leaf || a.empty()) return device.herk(op, alpha, a, beta, c);
  const Index top = split_point(c.rows, leaf);
  const Index rest = c.rows - top;
  const TileView first = slice(a, op == Op::none, 0, top);
  const TileView second = slice(a, op == Op::none, top, rest);

  (*this)(device, first, c.block(0, 0, {top, top}));
  device.gemm(op, adjoint_of(op), alpha, second, first, beta, c.block(top, 0, {rest, top}));
  (*this)(device, second, c.block(top, top, {rest, rest}));
}

// NOLINTEND(misc-no-recursion)

}  // namespace outcore
