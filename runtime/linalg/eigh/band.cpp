#include "linalg/eigh/band.hpp"

#include "linalg/common/elementwise_tasks.hpp"
#include "linalg/common/partial_sums.hpp"
#include "linalg/eigh/band_tasks.hpp"
#include "linalg/eigh/trailing_matrix.hpp"

namespace outcore {
namespace {

std::unique_ptr<TrailingMatrix> make_trailing_matrix(Graph& graph, TiledMatrix a, const EighSizes& sizes,
                                                     const TilePreparation& prepare) {
  const auto make = is_shared(graph.sizing()) ? make_shared_trailing_matrix : make_local_trailing_matrix;
  return make(graph, std::move(a), sizes, prepare);
}

}  // namespace

Band reduce_to_band(Graph& graph, TiledMatrix a, const EighSizes& sizes, const TilePreparation& prepare) {
  const Index n = sizes.order;
  const Index b = sizes.band;
  const Tile panel = graph.create_tile(sizes.panel(), sizes.dtype);
  const Tile factors = graph.create_tile(PanelFactors::shape(b), sizes.dtype);
  const auto trailing = make_trailing_matrix(graph, std::move(a), sizes, prepare);
  const TiledMatrix work = sizes.create_blocks(graph, 1);
  Band band{graph.create_tile({2 * b, n}, sizes.dtype), {graph, sizes, b}};

  for (const Tile tile : {panel, factors, band.tile}) graph.pin(tile);
  graph.submit(Clear{}, band.tile);
  graph.submit(Clear{}, panel);
  for (Index column = 0; column < n; column += b) {
    const Index first = column + b;
    // The panel keeps the reflectors of a whole group side by side.
    const Index offset = first % sizes.panel().cols;
    trailing->take_panel(column, panel, offset);
    graph.submit(FactorPanel{column, offset}, panel, factors, band.tile);
    if (first < n) trailing->apply_panel(column, panel, offset, factors);
    if (!sizes.with_vectors) continue;
    const bool ends_group = (first + b) % sizes.group == 0;
    if (const Index g = first / sizes.group; first < n && (ends_group || first + b >= n))
      band.reflectors.keep_group(graph, g, panel, work(g, 0));
    if (ends_group) graph.submit(Clear{}, panel);
  }
  for (const Tile tile : {panel, factors}) graph.discard(tile);
  trailing->discard();
  return band;
}

WideBand reduce_to_wide_band(Graph& graph, TiledMatrix a, const EighSizes& sizes,
                             const TilePreparation& prepare) {
  const Index n = sizes.order;
  const Index b = sizes.wide_band;
  const Tile panel = graph.create_tile({round_up(n, b), b}, sizes.dtype);
  const Tile l = graph.create_tile({b, b}, sizes.dtype);
  const auto trailing = make_trailing_matrix(graph, std::move(a), sizes, prepare);
  ReflectorCollector collector(graph, sizes, b);
  TiledMatrix blocks = create_block_band(graph, sizes);
  graph.pin(panel);

  for (Index column = 0; column < n; column += b) {
    const Index first = column + b;
    const Tile diagonal = blocks(column / b, column / b);
    graph.submit(Urgent<Clear>{}, panel);
    trailing->take_panel(column, panel, 0);
    graph.submit(Urgent<Paste>{{{.right = column}, true}}, panel, diagonal);
    graph.submit(CompleteInPlace{}, diagonal);
    if (first >= n) break;
    const Tile below = blocks(first / b, column / b);
    graph.submit(FactorWidePanel{}, panel, l, below);
    graph.release(below);
    if (sizes.with_vectors) collector.add(panel, first);
    trailing->apply_panel(column, panel, 0, l);
  }
  for (const Tile tile : {panel, l}) graph.discard(tile);
  trailing->discard();
  return {std::move(blocks), std::move(collector.reflectors)};
}

}  // namespace outcore
