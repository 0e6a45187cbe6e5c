#include "linalg/common/residual.hpp"

#include <cmath>

#include "kernels/arithmetic.hpp"
#include "kernels/tile/largest.hpp"
#include "linalg/common/elementwise_tasks.hpp"
#include "linalg/common/probe_tasks.hpp"
#include "linalg/common/tile_order.hpp"

namespace outcore {
namespace {

double largest_magnitude(Graph& graph, const TiledMatrix& a) {
  TiledMatrix largest = graph.zeros({1, 1}, DType::f64);
  graph.for_each_tile(a, [&](Tile tile) { graph.submit(TakeLargestMagnitude{}, tile, largest(0, 0)); });
  return graph.await_scalar(std::move(largest));
}

struct Product {
  TiledMatrix values;
  TiledMatrix row_magnitudes;  ///< The largest of these sums is the factor's ∞-norm.
};

Shape shape_of(const ProductFactor& factor) {
  const Shape shape = factor.matrix->shape();
  return factor.is_diagonal || factor.is_permutation ? Shape{shape.rows, shape.rows}
                                                     : apply(factor.op, shape);
}

Product apply_diagonal(Graph& graph, const TiledMatrix& d, const TiledMatrix& z) {
  Product product{graph.create(z.shape(), z.dtype()), graph.zeros(d.shape(), DType::f64)};
  graph.for_each_tile(z, [&](Tile tile) {
    graph.submit(MultiplyByDiagonal{}, d(tile.i, 0), tile, product.values(tile.i, tile.j));
    if (tile.j == 0) graph.submit(AddRowMagnitudes{}, d(tile.i, 0), product.row_magnitudes(tile.i, 0));
  });
  return product;
}

Product apply_permutation(Graph& graph, const TiledMatrix& p, const TiledMatrix& z) {
  Product product{graph.zeros(z.shape(), z.dtype()), graph.create({1, 1}, DType::f64, erase(SetIdentity{}))};
  graph.for_each_tile(product.values, [&](Tile tile) {
    for (Index k = 0; k < z.tile_rows(); ++k) graph.submit(GatherRows{}, p(tile.i, 0), z(k, tile.j), tile);
  });
  return product;
}

/// Computes factor · z in one pass over the factor's tiles.
Product apply_factor(Graph& graph, const ProductFactor& factor, const TiledMatrix& z, bool with_norm) {
  const TiledMatrix& a = *factor.matrix;
  if (factor.is_diagonal) return apply_diagonal(graph, a, z);
  if (factor.is_permutation) return apply_permutation(graph, a, z);
  const Index rows = shape_of(factor).rows;
  Product product{graph.zeros({rows, probe_columns}, a.dtype()), graph.zeros({rows, 1}, DType::f64)};
  const TiledMatrix completed = graph.create(a.shape(), a.dtype());

  const auto add = [&](Tile tile, Op op) {
    const auto [i, k] = op == Op::none ? std::pair{tile.i, tile.j} : std::pair{tile.j, tile.i};
    for (Index j = 0; j < z.tile_cols(); ++j) {
      graph.submit(OnHost<Gemm>{{.op_a = op}}, tile, z(k, j), product.values(i, j));
    }
    if (with_norm) graph.submit(AddRowMagnitudes{op}, tile, product.row_magnitudes(i, 0));
  };
  for_each_tile_side_by_side(a, graph.sizing().threads, [&](Tile tile) {
    if (factor.part && (factor.part == Part::upper ? tile.i > tile.j : tile.i < tile.j)) return;
    if ((factor.part || a.structure() != Structure::general) && tile.i == tile.j) {
      if (factor.part) {
        graph.submit(KeepPart{*factor.part}, tile, completed(tile.i, tile.j));
      } else {
        graph.submit(CompleteDiagonalTile{a.structure()}, tile, completed(tile.i, tile.j));
      }
      add(completed(tile.i, tile.j), factor.op);
      graph.discard(completed(tile.i, tile.j));
    } else if (a.structure() == Structure::hermitian) {
      add(tile, Op::none);
      add(tile, Op::adjoint);
    } else {
      add(tile, factor.op);
    }
    if (factor.reloadable) graph.discard(tile);
  });
  return product;
}

}  // namespace

double scaled_residual(Graph& graph, const std::vector<Term>& terms) {
  const std::vector<ProductFactor>& first = terms.front().factors;
  const DType dtype = first.front().matrix->dtype();
  const TiledMatrix error = graph.zeros({shape_of(first.front()).rows, probe_columns}, dtype);
  // A product of norms may leave the range of a double.
  long double scale = 0;
  long double cancelled = 0;
  long double gain = 1;  // The product magnifies an error in its last factor at most this much.
  Index longest_sum = 1;

  for (const Term& term : terms) {
    TiledMatrix z = graph.create({shape_of(first.back()).cols, probe_columns}, dtype, erase(RandomProbes{}));
    long double norm = std::abs(term.coefficient);
    double first_applied = 1;
    for (auto factor = term.factors.rbegin(); factor != term.factors.rend(); ++factor) {
      longest_sum = std::max(longest_sum, shape_of(*factor).cols);
      const bool is_first = factor == term.factors.rbegin();
      Product product = apply_factor(graph, *factor, z, term.sets_scale && !is_first);
      if (term.sets_scale && is_first) first_applied = largest_magnitude(graph, product.values);
      if (term.sets_scale && !is_first) norm *= largest_magnitude(graph, product.row_magnitudes);
      graph.discard_all(product.row_magnitudes);
      graph.discard_all(z);
      z = std::move(product.values);
    }
    scale += largest_magnitude(graph, z) * std::abs(term.coefficient);
    if (term.sets_scale) cancelled += norm * first_applied;
    gain = std::max(gain, norm);
    graph.for_each_tile(
        z, [&](Tile tile) { graph.submit(AddScaled{term.coefficient}, tile, error(tile.i, tile.j)); });
    graph.discard_all(z);
  }

  const double worst = largest_magnitude(graph, error);
  scale += cancelled / std::sqrt(longest_sum);
  if (!std::isfinite(scale)) return std::nan("");
  if (worst == 0) return 0;
  const auto figure = static_cast<double>(worst / (scale * longest_sum * epsilon_of(dtype)));
  if (figure >= residual_limit && worst <= gain * least_normal_of(dtype))
    fail(ErrorKind::numerical, OPTION("verify") " failed, since the result underflows {}. Scale the input",
         name_of(dtype));
  return figure;
}

}  // namespace outcore
