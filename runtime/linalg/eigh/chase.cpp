#include "linalg/eigh/chase.hpp"

#include "linalg/common/move_tasks.hpp"
#include "linalg/eigh/chase_tasks.hpp"
#include "linalg/eigh/tridiagonal_tasks.hpp"

namespace outcore {
namespace {

// A new tile tends to take the place of the last one that was discarded, and then waits for that one's users.
// So tiles are discarded a step late, or the columns of tiles would take turns instead of running side by
// side.
void apply_as_dense(Graph& graph, const TiledMatrix& q, const EighSizes& sizes, VectorSlab& z) {
  constexpr Index blocks_ahead = 3;
  const Index order = 2 * sizes.group;
  const TiledMatrix blocks =
      graph.create_with_tiles({order, blocks_ahead * order}, sizes.dtype, {order, order});
  Index step = 0;
  for (Index g = sizes.groups - 1; g >= 0; --g) {
    for (Index i = g; i < sizes.groups; ++i) {
      const Tile dense = blocks(0, step++ % blocks_ahead);
      graph.submit(FormDense{sizes.band}, q(i - g, g), dense);
      for (Index j = 0; j < z.tile_cols(); ++j) {
        if (i > g) graph.discard(z.next(i - 1, j));
        graph.submit(ApplyDense{sizes.band}, dense, z(i, j), z(i + 1, j), z.next(i, j), z.next(i + 1, j));
      }
      z.advance(i);
      z.advance(i + 1);
    }
    for (Index j = 0; j < z.tile_cols(); ++j) {
      for (const Index i : {sizes.groups - 1, sizes.groups}) graph.discard(z.next(i, j));
    }
  }
  graph.discard_all(blocks);
}

}  // namespace

Tridiagonal reduce_to_tridiagonal(Graph& graph, Tile band, const EighSizes& sizes) {
  const Index n = sizes.order;
  const Index group = sizes.group;
  Tridiagonal result{graph.create_tile(tridiagonal_shape(n), DType::f64),
                     sizes.create_blocks(graph, sizes.groups)};
  const Tile chased = graph.create_tile(sizes.chased(), sizes.dtype);

  for (Index first = 0; first < n; first += sizes.sweeps_per_task) {
    const SweepRange sweeps{first, std::min(sizes.sweeps_per_task, n - first), sizes.sizing.threads};
    graph.submit(ChaseBulges{sweeps}, band, chased);
    for (Index g = first / group; sizes.with_vectors && g * group < first + sweeps.count; ++g) {
      for (Index k = 0; g + k < sizes.groups; ++k) {
        graph.submit(Paste{{.right = first}, true}, chased, result.reflectors(k, g));
      }
    }
  }
  graph.discard(chased);

  const Tile two_rows = graph.create_tile({2, n}, sizes.dtype);
  graph.submit(Paste{.is_first = true}, band, two_rows);
  graph.discard(band);
  graph.submit(MakeReal{}, two_rows, result.tile);
  graph.discard(two_rows);
  return result;
}

// A reflector must follow those of later sweeps that share a row with it, and all of those start no further
// down their sweep. So the groups go from the last to the first, each from the top down.
void apply_chase_reflectors(Graph& graph, const TiledMatrix& q, const EighSizes& sizes, VectorSlab& z) {
  if (sizes.forms_dense_blocks && z.shape().cols > 2 * sizes.group) return apply_as_dense(graph, q, sizes, z);
  for (Index g = sizes.groups - 1; g >= 0; --g) {
    for (Index i = g; i < sizes.groups; ++i) {
      for (Index j = 0; j < z.tile_cols(); ++j)
        graph.submit(Reflect{sizes.band}, q(i - g, g), z(i, j), z(i + 1, j));
    }
  }
}

}  // namespace outcore
