#include "linalg/eigh/reflectors.hpp"

#include "linalg/common/transfer.hpp"
#include "linalg/eigh/band_tasks.hpp"
#include "linalg/eigh/narrowing_tasks.hpp"

namespace outcore {
namespace {

/// Sets Z −= V (T (Vᴴ Z)) on these rows of tiles. v(i) names V's tile beside row i.
template <class V>
void apply_group(Graph& graph, Range rows, V v, Tile t, const VectorSlab& z, const TiledMatrix& products) {
  const auto for_each_tile = [&](auto body) {
    for (Index i = rows.first; i < rows.end; ++i) {
      for (Index j = 0; j < z.tile_cols(); ++j) body(i, j);
    }
  };
  for_each_tile([&](Index i, Index j) {
    graph.submit(
        Gemm{.op_a = Op::adjoint, .beta = i == rows.first ? 0.0 : 1.0, .accuracy = Accuracy::normwise}, v(i),
        z(i, j), products(0, j));
  });
  for (Index j = 0; j < z.tile_cols(); ++j) graph.submit(Gemm{.beta = 0}, t, products(0, j), products(1, j));
  for_each_tile([&](Index i, Index j) {
    graph.submit(Gemm{.alpha = -1, .accuracy = Accuracy::normwise}, v(i), products(1, j), z(i, j));
  });
}

}  // namespace

void BandReflectors::keep_group(Graph& graph, Index g, Tile group, Tile work) const {
  const Index first = g * v_.tile_shape().rows;
  graph.submit(FormBlockFactor{first}, group, work, t_(g, 0));
  graph.discard(work);
  for (Index i = g; i < v_.tile_rows(); ++i) graph.submit(Paste{{.right = first}, true}, group, v_(i, g));
}

void BandReflectors::apply(Graph& graph, const VectorSlab& z) const {
  const TiledMatrix products = z.create_rows(graph, 2);
  for (Index g = v_.tile_rows() - 1; g >= first_group_; --g)
    apply_group(
        graph, {g, v_.tile_rows()}, [&](Index i) { return v_(i, g); }, t_(g, 0), z, products);
  graph.discard_all(products);
}

void BandReflectors::discard(Graph& graph) const {
  graph.discard_all(v_);
  graph.discard_all(t_);
}

void ReflectorCollector::add(Tile panel, Index first) const {
  const Index n = sizes_.order;
  const Range columns{first, std::min(first + panel.view().cols, n)};
  const Range groups = tiles_over(columns, sizes_.group);
  for (Index g = groups.first; g < groups.end; ++g) {
    const Range own{g * sizes_.group, std::min((g + 1) * sizes_.group, n)};
    if (first <= std::max(own.first, first_row_)) graph_.submit(Clear{}, group_);
    graph_.submit(Paste{{{first, n}, {0, columns.size()}, 0, first - own.first}}, panel, group_);
    if (columns.end >= own.end) reflectors.keep_group(graph_, g, group_, work_);
  }
  if (columns.end == n) graph_.discard(group_);
}

// A later sweep overlaps a reflector only at the same depth or less, so the deepest group comes first in Q.
void NarrowingReflectors::keep(Graph& graph, const EighSizes& sizes, Tile swept, Range columns) {
  const Shape square{sizes.group, sizes.group};
  const Index wide = sizes.wide_band;
  const Tile whole = graph.create_tile({wide + sizes.group, sizes.group}, sizes.dtype);
  const Tile work = graph.create_tile(square, sizes.dtype);
  const Index height = wide / sizes.group + 1;
  const Index most_groups = ceil_div(columns.size(), sizes.group) * ceil_div(sizes.order, wide);
  const TiledMatrix kept =
      graph.create_with_tiles({(height + 1) * sizes.group, most_groups * sizes.group}, sizes.dtype, square);
  Index j = 0;
  for (Index column = columns.first; column < columns.end; column += sizes.group) {
    for (Index depth = (sizes.order - 1 - column) / wide; depth >= 0; --depth, ++j) {
      const Index top = (column + depth * wide) / sizes.group;
      const Range rows{top, std::min(top + height, sizes.groups)};
      groups_.push_back({rows, kept(0, j)});
      graph.submit(FormParallelogram{depth * wide, column - columns.first, sizes.band}, swept, whole);
      graph.submit(FormBlockFactor{}, whole, work, kept(0, j));
      graph.discard(work);
      for (Index i = 1; i <= rows.size(); ++i)
        graph.submit(Paste{{.down = sizes.group, .right = j * sizes.group}, true}, whole, kept(i, j));
      graph.discard(whole);
    }
  }
}

void NarrowingReflectors::apply(Graph& graph, const VectorSlab& z) const {
  if (groups_.empty()) return;
  graph.begin_stage("back through narrow");
  const TiledMatrix products = z.create_rows(graph, 2);
  std::for_each(groups_.rbegin(), groups_.rend(), [&](const Group& group) {
    apply_group(
        graph, group.rows, [&](Index i) { return group.v(i); }, group.t, z, products);
  });
  graph.discard_all(products);
}

void NarrowingReflectors::discard(Graph& graph) const {
  for (const Group& group : groups_) {
    for (Index i = group.rows.first; i < group.rows.end; ++i) graph.discard(group.v(i));
    graph.discard(group.t);
  }
}

}  // namespace outcore
