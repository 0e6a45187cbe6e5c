#include "linalg/eigh/band.hpp"

#include "linalg/common/elementwise_tasks.hpp"
#include "linalg/eigh/trailing_matrix.hpp"

namespace outcore {

Band reduce_to_band(Graph& graph, TiledMatrix a, const EighSizes& sizes, const TilePreparation& prepare) {
  const Index n = sizes.order;
  const Index b = sizes.band;
  const Tile panel = graph.create_tile(sizes.panel(), sizes.dtype);
  const Tile factors = graph.create_tile(PanelFactors::shape(b), sizes.dtype);
  TrailingMatrix<ThinFactors> trailing(graph, std::move(a), sizes, prepare);
  const TiledMatrix work = sizes.create_blocks(graph, 1);
  Band band{graph.create_tile({2 * b, n}, sizes.dtype), {graph, sizes, b}};

  graph.submit(Clear{}, band.tile);
  graph.submit(Clear{}, panel);
  for (Index column = 0; column < n; column += b) {
    const Index first = column + b;
    // The panel keeps the reflectors of a whole group side by side.
    const Index place = first % sizes.panel().cols;
    trailing.take_panel(column, panel, place);
    graph.submit(FactorPanel{column, place}, panel, factors, band.tile);
    if (first < n) {
      trailing.for_each_thin_tile(column, [&](Tile thin) {
        graph.submit(StartThinFactors{first, place}, panel, factors, thin);
      });
      trailing.multiply(column);
      trailing.find_overlap(column);
      trailing.finish_step(column);
    }
    if (!sizes.with_vectors) continue;
    const bool ends_group = (first + b) % sizes.group == 0;
    if (const Index g = first / sizes.group; first < n && (ends_group || first + b >= n))
      band.reflectors.keep_group(graph, g, panel, work(g, 0));
    if (ends_group) graph.submit(Clear{}, panel);
  }
  for (const Tile tile : {panel, factors}) graph.discard(tile);
  trailing.discard();
  return band;
}

WideBand reduce_to_wide_band(Graph& graph, TiledMatrix a, const EighSizes& sizes,
                             const TilePreparation& prepare) {
  const Index n = sizes.order;
  const Index b = sizes.wide_band;
  const Tile panel = graph.create_tile({round_up(n, b), b}, sizes.dtype);
  const Tile l = graph.create_tile({b, b}, sizes.dtype);
  TrailingMatrix<LeanFactors> trailing(graph, std::move(a), sizes, prepare);
  ReflectorCollector collector(graph, sizes, b);
  TiledMatrix blocks = create_block_band(graph, sizes);

  for (Index column = 0; column < n; column += b) {
    const Index first = column + b;
    const Tile diagonal = blocks(column / b, column / b);
    graph.submit(Urgent<Clear>{}, panel);
    trailing.take_panel(column, panel, 0);
    graph.submit(Urgent<Paste>{{{.right = column}, true}}, panel, diagonal);
    graph.submit(CompleteInPlace{}, diagonal);
    if (first >= n) break;
    const Tile below = blocks(first / b, column / b);
    graph.submit(FactorWidePanel{}, panel, l, below);
    graph.release(below);
    if (sizes.with_vectors) collector.add(panel, first);
    trailing.for_each_thin_tile(column,
                                [&](Tile thin) { graph.submit(StartLeanFactors{first}, panel, thin); });
    trailing.multiply(column);
    trailing.for_each_thin_tile(column, [&](Tile thin) { graph.submit(ApplyBlockFactor{first}, l, thin); });
    graph.submit(Trsm{}, l, trailing.find_overlap(column));
    trailing.finish_step(column);
  }
  for (const Tile tile : {panel, l}) graph.discard(tile);
  trailing.discard();
  return {std::move(blocks), std::move(collector.reflectors)};
}

}  // namespace outcore
