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

void keep_reflectors(Graph& graph, const EighSizes& sizes, SweepRange sweeps, Tile chased,
                     const TiledMatrix& kept) {
  for (Index g = sweeps.first / sizes.group;
       sizes.with_vectors && g * sizes.group < sweeps.first + sweeps.count; ++g) {
    for (Index k = 0; g + k < sizes.groups; ++k)
      graph.submit(Paste{{.right = sweeps.first}, true}, chased, kept(k, g));
  }
}

/// Sets the tridiagonal tile from the band's diagonal and subdiagonal.
void make_real(Graph& graph, const EighSizes& sizes, Tile band, Tile tridiagonal, bool frees_band) {
  const Tile two_rows = graph.create_tile({2, sizes.order}, sizes.dtype);
  graph.submit(Paste{{.down = sizes.is_hermitian ? 0 : -sizes.band}, true}, band, two_rows);
  if (frees_band) graph.discard(band);
  graph.submit(MakeReal{}, two_rows, tridiagonal);
  graph.discard(two_rows);
}

/// Calls body(sweeps) for each task. Past half and past three quarters of the rows, `on_progress` gets a tile
/// of its own, so that the rest of the chase never waits for that tile's readers.
template <class Body>
void for_each_task(Graph& graph, const EighSizes& sizes, Tile band, const ChaseProgress& on_progress,
                   Body body) {
  const Index n = sizes.order;
  Index quarters = 2;
  for (Index first = 0; first < n; first += sizes.sweeps_per_task) {
    if (on_progress && first > quarters * sizes.groups / 4 * sizes.group + 1 && quarters < 4) {
      const Tile early = graph.create_tile(tridiagonal_shape(sizes.sides() * n), DType::f64);
      make_real(graph, sizes, band, early, false);
      on_progress(early, sizes.sides() * (first - 1));
      ++quarters;
    }
    body(SweepRange{first, std::min(sizes.sweeps_per_task, n - first), sizes.sizing.threads});
  }
}

}  // namespace

Tridiagonal reduce_to_tridiagonal(Graph& graph, Tile band, const EighSizes& sizes,
                                  const ChaseProgress& on_progress) {
  Tridiagonal result{graph.create_tile(tridiagonal_shape(sizes.order), DType::f64),
                     sizes.create_blocks(graph, sizes.groups)};
  const Tile chased = graph.create_tile(sizes.chased(), sizes.dtype);
  for_each_task(graph, sizes, band, on_progress, [&](SweepRange sweeps) {
    graph.submit(ChaseBulges{sweeps}, band, chased);
    keep_reflectors(graph, sizes, sweeps, chased, result.reflectors);
  });
  graph.discard(chased);
  make_real(graph, sizes, band, result.tile, true);
  return result;
}

Bidiagonal reduce_to_bidiagonal(Graph& graph, Tile band, const EighSizes& sizes,
                                const ChaseProgress& on_progress) {
  Bidiagonal result{graph.create_tile(tridiagonal_shape(2 * sizes.order), DType::f64),
                    sizes.create_blocks(graph, sizes.groups), sizes.create_blocks(graph, sizes.groups)};
  const Tile left = graph.create_tile(sizes.chased(), sizes.dtype);
  const Tile right = graph.create_tile(sizes.chased(), sizes.dtype);
  for_each_task(graph, sizes, band, on_progress, [&](SweepRange sweeps) {
    graph.submit(ChaseToBidiagonal{sweeps}, band, left, right);
    keep_reflectors(graph, sizes, sweeps, left, result.left);
    keep_reflectors(graph, sizes, sweeps, right, result.right);
  });
  for (const Tile tile : {left, right}) graph.discard(tile);
  make_real(graph, sizes, band, result.doubled, true);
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
