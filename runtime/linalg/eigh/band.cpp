#include "linalg/eigh/band.hpp"

#include "linalg/common/elementwise_tasks.hpp"
#include "linalg/eigh/trailing_matrix.hpp"

namespace outcore {
namespace {

void apply_panel(Graph& graph, TrailingMatrix<ThinFactors>& trailing, Index column, Tile panel, Index place,
                 Tile factors) {
  const Index first = column + PanelFactors(factors.view()).b;
  trailing.for_each_thin_tile(column, [&](Tile thin) {
    graph.submit(StartThinFactors{first, place}, panel, factors, thin);
  });
  trailing.multiply(column);
  trailing.find_overlap(column);
  trailing.finish_step(column);
}

void apply_panel(Graph& graph, TrailingMatrix<LeanFactors>& trailing, Index column, Tile panel, Index place,
                 Tile factors, Tile l) {
  const Index b = l.view().cols;
  graph.submit(Urgent<Paste>{{{{0, b}, {b, 2 * b}, 0, -b}, true}}, factors, l);
  trailing.apply_panel(column, panel, place, l);
  graph.discard(l);
}

template <class Factors>
Band reduce_with(Graph& graph, TiledMatrix a, const EighSizes& sizes, const TilePreparation& prepare,
                 auto... l) {
  const Index n = sizes.order;
  const Index b = sizes.band;
  const Tile panel = graph.create_tile(sizes.panel(), sizes.dtype);
  const Tile factors = graph.create_tile(PanelFactors::shape(b), sizes.dtype);
  TrailingMatrix<Factors> trailing(graph, std::move(a), sizes, prepare);
  const TiledMatrix work = sizes.create_blocks(graph, 1);
  Band band{graph.create_tile({2 * b, n}, sizes.dtype), {graph, sizes, b}};

  for (const Tile tile : {panel, factors, band.tile}) graph.pin(tile);
  graph.submit(Clear{}, band.tile);
  graph.submit(Clear{}, panel);
  for (Index column = 0; column < n; column += b) {
    const Index first = column + b;
    // The panel keeps the reflectors of a whole group side by side.
    const Index place = first % sizes.panel().cols;
    trailing.take_panel(column, panel, place);
    graph.submit(FactorPanel{column, place}, panel, factors, band.tile);
    if (first < n) apply_panel(graph, trailing, column, panel, place, factors, l...);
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

}  // namespace

Band reduce_to_band(Graph& graph, TiledMatrix a, const EighSizes& sizes, const TilePreparation& prepare) {
  if (!is_shared(graph.sizing())) return reduce_with<ThinFactors>(graph, std::move(a), sizes, prepare);
  const Tile l = graph.create_tile({sizes.band, sizes.band}, sizes.dtype);
  return reduce_with<LeanFactors>(graph, std::move(a), sizes, prepare, l);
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
  graph.pin(panel);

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
    trailing.apply_panel(column, panel, 0, l);
  }
  for (const Tile tile : {panel, l}) graph.discard(tile);
  trailing.discard();
  return {std::move(blocks), std::move(collector.reflectors)};
}

}  // namespace outcore
