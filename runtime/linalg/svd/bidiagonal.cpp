#include "kernels/portable/merge_table.hpp"
#include "linalg/common/elementwise_tasks.hpp"
#include "linalg/common/move_tasks.hpp"
#include "linalg/common/scaling.hpp"
#include "linalg/eigh/chase.hpp"
#include "linalg/eigh/divide.hpp"
#include "linalg/eigh/narrowing.hpp"
#include "linalg/eigh/way_back.hpp"
#include "linalg/svd/band.hpp"
#include "linalg/svd/square.hpp"
#include "linalg/svd/tasks.hpp"

namespace outcore {
namespace {

/// Here A = Q_left B Q_rightᴴ for a bidiagonal B.
struct Reduced {
  Tile doubled;  ///< This is Bidiagonal::doubled.
  WayBack left;
  WayBack right;
};

Reduced reduce(Graph& graph, const TiledMatrix& a, Tile largest, const SvdProblem& problem,
               const EighSizes& sizes, const ChaseProgress& on_progress) {
  graph.begin_stage("band");
  const Index b = sizes.first_band();
  ReflectorCollector left(graph, sizes, b);
  ReflectorCollector right(graph, sizes, 0);
  const TiledMatrix blocks = create_block_band(graph, sizes);
  GeneralBandReduction(graph, a, b, sizes.thin_bytes(), scale_on_first_use(graph, largest))
      .run(Op::adjoint, [&](const GeneralBandReduction::Step& step) {
        const Tile block = blocks(step.first / b, step.column / b);
        if (step.op == Op::none) {
          graph.submit(Paste{{.down = step.first, .right = step.column}, true}, step.r, block);
          graph.release(block);
          if (problem.with_u) left.add(step.v, step.first);
        } else {
          graph.submit(Mirror{}, step.r, block);
          if (problem.with_v) right.add(step.v, step.first);
        }
      });
  NarrowedBand band = narrow(graph, blocks, sizes);
  graph.begin_stage("chase");
  Bidiagonal bidiagonal = reduce_to_bidiagonal(graph, band.tile, sizes, on_progress);
  return {bidiagonal.doubled,
          {std::move(bidiagonal.left), std::move(band.left), std::move(left.reflectors)},
          {std::move(bidiagonal.right), std::move(band.right), std::move(right.reflectors)}};
}

/// The wanted vectors on one side of A.
struct Vectors {
  Index half;  ///< They lie in this half of each tile of the doubled problem's vectors.
  const WayBack& way_back;
  TiledMatrix matrix;
};

/// Moves the halves of z's tiles into a slab for each side.
std::vector<VectorSlab> split(Graph& graph, const EighSizes& sizes, const VectorSlab& z,
                              const std::vector<Vectors>& sides) {
  std::vector<VectorSlab> slabs;
  slabs.reserve(sides.size());
  while (slabs.size() < sides.size()) slabs.emplace_back(graph, sizes, z.shape().cols);
  for (Index i = 0; i < z.tile_rows(); ++i) {
    for (Index j = 0; j < z.tile_cols(); ++j) {
      for (std::size_t side = 0; side < sides.size(); ++side)
        graph.submit(Paste{{.down = -(i + sides[side].half) * sizes.group}, true}, z(i, j),
                     slabs[side](i, j));
      graph.discard(z(i, j));
    }
  }
  return slabs;
}

void find_vectors(Graph& graph, const EighSizes& sizes, const MergeTree& tree,
                  const std::vector<Vectors>& sides) {
  const Outlet none;
  for (Index first = 0; first < sizes.wanted; first += sizes.slab) {
    VectorSlab z(graph, sizes.doubled(), std::min(sizes.slab, sizes.wanted - first));
    graph.begin_stage("tridiagonal vectors");
    tree.expand(first, z);
    std::vector<VectorSlab> slabs = split(graph, sizes, z, sides);
    for (std::size_t side = 0; side < sides.size(); ++side)
      sides[side].way_back.take(graph, sizes, slabs[side], {sides[side].matrix, first, none});
  }
}

}  // namespace

// The least eigenvalues of the doubled problem come first, and are −σ.
Svd svd_by_bidiagonal(Graph& graph, const TiledMatrix& a, const SvdProblem& problem, SvdOutlets outlets) {
  const EighSizes sizes(problem.bidiagonal(), graph.sizing());
  graph.begin_stage("scale");
  const Tile largest = measure(graph, a);
  Svd result{graph.create_tile({problem.wanted, 1}, DType::f64)};
  if (!sizes.with_vectors) {
    bisect(graph, reduce(graph, a, largest, problem, sizes, {}).doubled, 0, sizes, largest, result.values);
    graph.submit(NegateValues{}, result.values);
    return result;
  }

  const EighSizes doubled = sizes.doubled();
  MergeTree tree(graph, doubled);
  const Reduced reduced = reduce(graph, a, largest, problem, sizes, std::bind_front(&MergeTree::grow, &tree));
  graph.begin_stage("divide");
  tree.grow(reduced.doubled, doubled.order);
  graph.submit(UnscaleValues{0, portable::MergeTable::value}, largest, tree.root(), result.values);
  graph.submit(NegateValues{}, result.values);
  const Shape shape{sizes.order, problem.wanted};
  std::vector<Vectors> sides;
  if (problem.with_u) sides.emplace_back(0, reduced.left, graph.create(shape, a.dtype()));
  if (problem.with_v) sides.emplace_back(1, reduced.right, graph.create(shape, a.dtype()));
  find_vectors(graph, sizes, tree, sides);
  tree.discard();
  reduced.left.discard(graph);
  reduced.right.discard(graph);

  graph.begin_stage("orthonormalize");
  if (problem.with_v) result.v = orthonormalize(graph, sides.back().matrix, {0, sizes.order}, -1, outlets.v);
  if (problem.with_u) result.u = orthonormalize(graph, sides.front().matrix, {0, sizes.order}, 1, outlets.u);
  return result;
}

}  // namespace outcore
