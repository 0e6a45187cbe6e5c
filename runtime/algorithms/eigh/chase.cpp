#include "algorithms/eigh/chase.hpp"

#include "kernels/spectral/bulges.hpp"
#include "kernels/spectral/tridiagonal.hpp"

namespace outcore {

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
  const Index order = 2 * shapes.group;
  // Forming a block costs as much as reflecting that many columns, and only a GPU's gemm gains on that.
  const bool as_dense = shapes.room.on_gpu && z.shape().cols > order;
  const Tile dense = graph.create_tile({order, order}, shapes.dtype);

  for (Index g = shapes.groups - 1; g >= 0; --g) {
    for (Index i = g; i < shapes.groups; ++i) {
      if (!as_dense) {
        for (Index j = 0; j < z.tile_cols(); ++j)
          graph.submit(Reflect{shapes.band}, q(i - g, g), z(i, j), z(i + 1, j));
        continue;
      }
      graph.submit(FormDense{shapes.band}, q(i - g, g), dense);
      for (Index j = 0; j < z.tile_cols(); ++j) {
        graph.submit(ApplyDense{}, dense, z(i, j), z(i + 1, j), z.next(i, j), z.next(i + 1, j));
        graph.discard(z(i, j));
        graph.discard(z(i + 1, j));
      }
      graph.discard(dense);
      z.advance(i);
      z.advance(i + 1);
    }
  }
}

}  // namespace outcore
