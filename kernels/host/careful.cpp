#include "kernels/host/careful.hpp"

#include <algorithm>
#include <limits>

#include "kernels/kernel.hpp"
#include "kernels/tile/largest.hpp"
#include "kernels/tile/scalar.hpp"
#include "kernels/tile/vectorized.hpp"

namespace outcore::host {
namespace {

void add_to(TileView term, TileView sum) {
  dispatch(sum.dtype, [&]<class T>(T) {
    for (Index j = 0; j < sum.cols; ++j) {
      for (Index i = 0; i < sum.rows; ++i) sum.at<T>(i, j) += term.at<T>(i, j);
    }
  });
}

void divide_by(TileView pivot, bool conjugates, TileView x) {
  using Widest = std::complex<long double>;
  dispatch(x.dtype, [&]<class T>(T) {
    const auto divisor = scalar_cast<Widest>(conjugates ? conjugate(pivot.at<T>(0, 0)) : pivot.at<T>(0, 0));
    for (Index j = 0; j < x.cols; ++j) {
      for (Index i = 0; i < x.rows; ++i)
        x.at<T>(i, j) = scalar_cast<T>(scalar_cast<Widest>(x.at<T>(i, j)) / divisor);
    }
  });
}

template <class R>
OUTCORE_VECTORIZED void multiply_parts(R factor, R* parts, Index count) {
  for (Index i = 0; i < count; ++i) parts[i] *= factor;
}

void multiply_by(double factor, TileView column) {
  dispatch(column.dtype, [&]<class T>(T) {
    multiply_parts(static_cast<RealOf<T>>(factor), column.as<RealOf<T>>(),
                   column.rows * (is_complex_v<T> ? 2 : 1));
  });
}

double lift_for(DType dtype) { return 2 / epsilon_of(dtype); }

}  // namespace

// OpenBLAS sums a few hundred rows at a time itself. Blocks on top of those make three short sums of one.
void inner_products(Device& device, TileView a, TileView b, TileView c) {
  constexpr Index block = 2048;
  const auto rows_from = [&](TileView x, Index first) {
    return x.block(first, 0, {std::min(block, x.rows - first), x.cols});
  };
  device.gemm(Op::adjoint, Op::none, 1, rows_from(a, 0), rows_from(b, 0), 0, c);
  if (a.rows <= block || c.empty()) return;

  const Index width = std::clamp<Index>(staging_limit / size_of(c.dtype) / c.rows, 1, c.cols);
  std::vector<std::byte> memory(c.rows * width * size_of(c.dtype));
  for (Index left = 0; left < c.cols; left += width) {
    const TileView term = TileView::packed(memory.data(), c.dtype, {c.rows, std::min(width, c.cols - left)});
    for (Index first = block; first < a.rows; first += block) {
      device.gemm(Op::adjoint, Op::none, 1, rows_from(a, first), rows_from(b.columns(left, term.cols), first),
                  0, term);
      add_to(term, c.columns(left, term.cols));
    }
  }
}

bool has_extreme_pivot(TileView triangle) {
  return dispatch(triangle.dtype, [&]<class T>(T) {
    constexpr double least = std::numeric_limits<RealOf<T>>::min();
    for (Index i = 0; i < triangle.rows; ++i) {
      const double size = magnitude(triangle.at<T>(i, i));
      if (size > 0 && is_finite(triangle.at<T>(i, i)) && (size < 2 * least || size > 1 / least)) return true;
    }
    return false;
  });
}

std::vector<bool> lift_columns(TileView a) {
  std::vector<bool> is_lifted(a.cols);
  for (Index j = 0; j < a.cols; ++j) {
    is_lifted[j] = largest_part_in(a.columns(j, 1)) < (is_double_precision(a.dtype) ? 0x1p500 : 0x1p40);
    if (is_lifted[j]) multiply_by(lift_for(a.dtype), a.columns(j, 1));
  }
  return is_lifted;
}

void undo_lift_in_u(TileView a, const std::vector<bool>& is_lifted) {
  for (Index j = 0; j < a.cols; ++j) {
    if (is_lifted[j]) multiply_by(1 / lift_for(a.dtype), a.block(0, j, {std::min(j + 1, a.rows), 1}));
  }
}

void substitute_by_division(Device& device, Side side, Op op, TileView l, TileView b, Part part) {
  if (b.empty()) return;
  const Index n = l.rows;
  const bool left = side == Side::left;
  const bool upper = part == Part::upper;
  const bool forward = left == (upper != (op == Op::none));
  const auto unknowns = [&](Index first, Index count) {
    return left ? b.block(first, 0, {count, b.cols}) : b.columns(first, count);
  };
  for (Index step = 0; step < n; ++step) {
    const Index k = forward ? step : n - 1 - step;
    divide_by(l.block(k, k, {1, 1}), op == Op::adjoint, unknowns(k, 1));

    const Index first = forward ? k + 1 : 0;
    const Index rest = n - 1 - step;
    if (rest == 0) break;
    const TileView coupling = upper == forward ? l.block(k, first, {1, rest}) : l.block(first, k, {rest, 1});
    if (left) {
      device.gemm(op, Op::none, -1, coupling, unknowns(k, 1), 1, unknowns(first, rest));
    } else {
      device.gemm(Op::none, op, -1, unknowns(k, 1), coupling, 1, unknowns(first, rest));
    }
  }
}

}  // namespace outcore::host
