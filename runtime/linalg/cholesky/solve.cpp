#include "linalg/cholesky/solve.hpp"

#include "kernels/arithmetic.hpp"

namespace outcore {
namespace {

/// Multiplies a few columns on a core. Each strip of the tile serves all of them while it is in the cache.
struct ThinProduct : Gemm {
  static constexpr Index most_columns = 4;

  static constexpr KernelTraits traits{.name = "thin product", .placement = Placement::host};
  void operator()(Device& device, TileView a, TileView b, TileView c) const {
    const Index width = std::max<Index>(256 * KiB / size_of(a.dtype) / a.rows, 1);
    for (Index first = 0; first < a.cols; first += width) {
      const TileView strip = a.columns(first, std::min(width, a.cols - first));
      for (Index j = 0; j < c.cols; ++j) {
        const TileView from = op_a == Op::none ? b.block(first, j, {strip.cols, 1}) : b.columns(j, 1);
        const TileView to = op_a == Op::none ? c.columns(j, 1) : c.block(first, j, {strip.cols, 1});
        device.gemm(op_a, Op::none, alpha, strip, from, 1, to);
      }
    }
  }
};

/// Says how a substitution treats the factor.
struct FactorUse {
  bool is_kept = false;
  Index gpu_diagonals = LoopBox::unbounded;  ///< The cores take the tiles below this many diagonals.

  void subtract_product(Graph& graph, Op op, Tile l, Tile from, Tile to) const {
    const Gemm product{.op_a = op, .alpha = -1};
    l.i - l.j < gpu_diagonals ? graph.submit(product, l, from, to)
                              : graph.submit(ThinProduct{product}, l, from, to);
  }
};

/// With a few columns a substitution only reads the factor, which the cores do from RAM about as fast as the
/// link. So they share with the link the tiles that cannot stay on the GPU. They take those far from the
/// diagonal, because the next triangular solve does not wait for these.
Index gpu_diagonals_for(const SizingBasis& sizing, const TiledMatrix& l, Index columns) {
  constexpr double core_bytes_per_second = 4.5e9;
  const Index n = l.tile_rows();
  if (!sizing.gpu.only || columns > ThinProduct::most_columns || l.shape().rows == 0) return n;
  const Index streamed = n * (n + 1) / 2 - sizing.gpu.room * 3 / 4 / l(0, 0).matrix->tile_bytes();
  Index for_cores = 0;
  for (; for_cores + 2 < n; ++for_cores) {
    const Index tiles = (for_cores + 1) * (for_cores + 2) / 2;
    // The tiles of one row follow each other.
    const Index in_a_row = std::max(for_cores + 1, tiles / sizing.threads);
    if (static_cast<double>(in_a_row) / core_bytes_per_second >
        static_cast<double>(streamed - tiles) / sizing.device.transfer_rate)
      break;
  }
  return n - for_cores;
}

// Y(i, j) = L(i, i)⁻¹ (B(i, j) − Σ_{k<i} L(i, k) Y(k, j))
TiledMatrix forward(Graph& graph, const TiledMatrix& l, TiledMatrix b, const Outlet& outlet, FactorUse use) {
  const Index n = l.tile_rows();
  graph.for_each({n, b.tile_cols(), n}, [&](Index i, Index j, Index k) {
    if (k > i) return;
    if (k < i) {
      use.subtract_product(graph, Op::none, l(i, k), b(k, j), b(i, j));
    } else {
      graph.submit(Trsm{}, l(i, i), b(i, j));
      outlet.on_final(b(i, j));
    }
    if (j == b.tile_cols() - 1 && !use.is_kept) graph.discard(l(i, k));
    if (i == n - 1) outlet.after_last_use(graph, b(k, j));
  });
  return b;
}

// X(i, j) = L(i, i)⁻ᴴ (B(i, j) − Σ_{k>i} L(k, i)ᴴ X(k, j)), from the bottom up
TiledMatrix backward(Graph& graph, const TiledMatrix& l, TiledMatrix b, const Outlet& outlet, FactorUse use) {
  const Index n = l.tile_rows();
  graph.for_each({n, b.tile_cols(), n}, [&](Index i_from_end, Index j, Index k_from_end) {
    const Index i = n - 1 - i_from_end;
    const Index k = n - 1 - k_from_end;
    if (k < i) return;
    if (k > i) {
      use.subtract_product(graph, Op::adjoint, l(k, i), b(k, j), b(i, j));
    } else {
      graph.submit(Trsm{.op = Op::adjoint}, l(i, i), b(i, j));
      outlet.on_final(b(i, j));
    }
    if (j == b.tile_cols() - 1 && !use.is_kept) graph.discard(l(k, i));
    if (i == 0) outlet.after_last_use(graph, b(k, j));
  });
  return b;
}

}  // namespace

TiledMatrix substitute_forward(Graph& graph, const TiledMatrix& l, TiledMatrix b) {
  return forward(graph, l, std::move(b), {}, {true});
}

void substitute_with_tile(Graph& graph, Tile l, const TiledMatrix& b) {
  if (l.i == l.j) return graph.submit(Trsm{}, l, b(l.j, 0));
  graph.submit(Gemm{.alpha = -1}, l, b(l.j, 0), b(l.i, 0));
}

TiledMatrix substitute(Graph& graph, TiledMatrix l, Op op, TiledMatrix b, const Outlet& outlet) {
  return (op == Op::none ? forward : backward)(graph, l, std::move(b), outlet, {});
}

TiledMatrix solve_keeping_factor(Graph& graph, const TiledMatrix& l, TiledMatrix b) {
  const FactorUse use{true, gpu_diagonals_for(graph.sizing(), l, b.shape().cols)};
  return backward(graph, l, forward(graph, l, std::move(b), {}, use), {}, use);
}

TiledMatrix solve_with_factor(Graph& graph, TiledMatrix l, TiledMatrix b, const Outlet& outlet) {
  TiledMatrix y = substitute_forward(graph, l, std::move(b));
  return substitute(graph, std::move(l), Op::adjoint, std::move(y), outlet);
}

}  // namespace outcore
