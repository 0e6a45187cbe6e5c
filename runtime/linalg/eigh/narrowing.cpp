#include "linalg/eigh/narrowing.hpp"

#include "linalg/common/move_tasks.hpp"
#include "linalg/eigh/narrowing_tasks.hpp"

namespace outcore {
namespace {

void assemble(Graph& graph, const TiledMatrix& blocks, Tile band) {
  graph.submit(Clear{}, band);
  for (Index j = 0; j < blocks.tile_cols(); ++j) {
    for (Index i = j; i < std::min(j + 2, blocks.tile_rows()); ++i) {
      graph.submit(PlaceBlock{}, blocks(i, j), band);
      graph.discard(blocks(i, j));
    }
  }
}

}  // namespace

TiledMatrix create_block_band(Graph& graph, const EighSizes& sizes) {
  const Index width = sizes.first_band();
  const Index order = round_up(sizes.order, width);
  return graph.create_with_tiles({order, order}, sizes.dtype, {width, width});
}

NarrowedBand narrow(Graph& graph, const TiledMatrix& blocks, const EighSizes& sizes) {
  const Index n = sizes.order;
  const Index b = sizes.band;
  const Index wide = sizes.wide_band;
  NarrowedBand result{graph.create_tile(sizes.chased_band(), sizes.dtype)};
  graph.pin(result.tile);
  if (wide == 0) {
    assemble(graph, blocks, result.tile);
    return result;
  }

  graph.begin_stage("narrow");
  graph.vacate();
  const Tile band = graph.create_tile(NarrowBand::band_shape(n, wide), sizes.dtype);
  const Tile work = graph.create_tile(NarrowBand::work_shape(n, wide, b), sizes.dtype);
  const Tile left = graph.create_tile(sizes.narrowed(), sizes.dtype);
  const Tile right = graph.create_tile(sizes.is_hermitian ? Shape{} : sizes.narrowed(), sizes.dtype);
  graph.pin(band);
  assemble(graph, blocks, band);
  for (Index first = 0; first < n; first += sizes.narrowed_per_task) {
    const Range columns{first, std::min(first + sizes.narrowed_per_task, n)};
    graph.submit(NarrowBand{columns, b, sizes.is_hermitian, sizes.sizing.threads}, band, work, left, right);
    if (sizes.with_vectors) result.left.keep(graph, sizes, left, columns);
    if (sizes.with_vectors && !sizes.is_hermitian) result.right.keep(graph, sizes, right, columns);
  }
  for (const Tile tile : {work, left, right}) graph.discard(tile);

  graph.submit(Clear{}, result.tile);
  const Index above = sizes.is_hermitian ? 0 : b;
  graph.submit(Paste{{{wide, wide + b + 1}, {0, n}, above - wide}}, band, result.tile);
  graph.discard(band);
  return result;
}

}  // namespace outcore
