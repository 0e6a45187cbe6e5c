#include "algorithms/eigh/chase.hpp"

#include "kernels/spectral/bulges.hpp"
#include "kernels/spectral/tridiagonal.hpp"

namespace outcore {
namespace {

// A new tile tends to take the place of the last one that was discarded, and then waits for that one's users.
// So tiles are discarded a step late, or the columns of tiles would take turns instead of running side by
// side.
void apply_as_dense(Graph& graph, const TiledMatrix& q, const EighShapes& shapes, Slab& z) {
  constexpr Index blocks_ahead = 3;
  const Index order = 2 * shapes.group;
  const TiledMatrix blocks =
      graph.create_with_tiles({order, blocks_ahead * order}, shapes.dtype, {order, order});
  Index step = 0;
  for (Index g = shapes.groups - 1; g >= 0; --g) {
    for (Index i = g; i < shapes.groups; ++i) {
      const Tile dense = blocks(0, step++ % blocks_ahead);
      graph.submit(FormDense{shapes.band}, q(i - g, g), dense);
      for (Index j = 0; j < z.tile_cols(); ++j) {
        if (i > g) graph.discard(z.next(i - 1, j));
        graph.submit(ApplyDense{shapes.band}, dense, z(i, j), z(i + 1, j), z.next(i, j), z.next(i + 1, j));
      }
      z.advance(i);
      z.advance(i + 1);
    }
    for (Index j = 0; j < z.tile_cols(); ++j) {
      for (const Index i : {shapes.groups - 1, shapes.groups}) graph.discard(z.next(i, j));
    }
  }
  graph.discard_all(blocks);
}

}  // namespace

Tridiagonal reduce_to_tridiagonal(Graph& graph, Tile band, const EighShapes& shapes) {
  const Index n = shapes.order;
  const Index group = shapes.group;
  Tridiagonal result{graph.create_tile(tridiagonal_shape(n), DType::f64),
                     shapes.create_blocks(graph, shapes.groups)};
  const Tile chased = graph.create_tile(shapes.chased(), shapes.dtype);

  for (Index first = 0; first < n; first += shapes.sweeps) {
    const Sweeps sweeps{first, std::min(shapes.sweeps, n - first), shapes.room.threads};
    graph.submit(Chase{sweeps}, band, chased);
    for (Index g = first / group; shapes.with_vectors && g * group < first + sweeps.count; ++g) {
      for (Index k = 0; g + k < shapes.groups; ++k) {
        graph.submit(Paste{{.right = first}, true}, chased, result.reflectors(k, g));
      }
    }
  }
  graph.discard(chased);

  const Tile two_rows = graph.create_tile({2, n}, shapes.dtype);
  graph.submit(Paste{.is_first = true}, band, two_rows);
  graph.discard(band);
  graph.submit(MakeReal{}, two_rows, result.tile);
  graph.discard(two_rows);
  return result;
}

// A reflector must follow those of later sweeps that share a row with it, and all of those start no further
// down their sweep. So the groups go from the last to the first, each from the top down.
void apply_chase_reflectors(Graph& graph, const TiledMatrix& q, const EighShapes& shapes, Slab& z) {
  // Forming a block costs as much as reflecting that many columns, and only a GPU's gemm gains on that.
  if (shapes.room.on_gpu && !shapes.reflects_in_blocks(shapes.band) && z.shape().cols > 2 * shapes.group)
    return apply_as_dense(graph, q, shapes, z);
  for (Index g = shapes.groups - 1; g >= 0; --g) {
    for (Index i = g; i < shapes.groups; ++i) {
      for (Index j = 0; j < z.tile_cols(); ++j)
        graph.submit(Reflect{shapes.band}, q(i - g, g), z(i, j), z(i + 1, j));
    }
  }
}

}  // namespace outcore
