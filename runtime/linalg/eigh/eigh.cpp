#include "linalg/eigh/eigh.hpp"

#include "kernels/portable/merge_table.hpp"
#include "linalg/common/elementwise_tasks.hpp"
#include "linalg/common/scaling.hpp"
#include "linalg/common/transfer.hpp"
#include "linalg/eigh/band.hpp"
#include "linalg/eigh/chase.hpp"
#include "linalg/eigh/divide.hpp"
#include "linalg/eigh/tridiagonal_tasks.hpp"
#include "linalg/eigh/value_tasks.hpp"

namespace outcore {
namespace {

class Eigensolver {
 public:
  Eigensolver(Graph& graph, const EighProblem& problem, const EighOutlets& outlets)
      : graph_(graph), indices_(problem.indices), sizes_(problem, graph.sizing()), outlets_(outlets) {
    // The eigenvalues of −A ascend where those of A descend.
    if (problem.descending) indices_ = {problem.order - indices_.end, problem.order - indices_.first};
  }

  std::optional<TiledMatrix> solve(TiledMatrix a) && {
    graph_.begin_stage("scale");
    largest_ = measure(graph_, a, false, sizes_.is_direct);
    graph_.for_each_tile(a, [&](Tile tile) {
      graph_.submit(ScaleTile{.structure = Structure::hermitian,
                              .threads = graph_.sizing().task_threads,
                              .negates = sizes_.descending},
                    largest_, tile);
      if (tile.i == tile.j && !sizes_.is_direct) graph_.submit(CompleteInPlace{}, tile);
    });
    if (sizes_.is_direct) {
      solve_tile(a);
    } else {
      solve_in_stages(std::move(a));
    }
    if (!sizes_.with_vectors) return std::nullopt;
    if (sizes_.wanted == 0) {
      graph_.for_each_tile(vectors_, [&](Tile empty) {
        graph_.submit(Clear{}, empty);
        outlets_.vectors.deliver(graph_, empty);
      });
    }
    return std::move(vectors_);
  }

  Tile solve_band(Tile band, Tile largest) && {
    largest_ = largest;
    graph_.begin_stage("chase");
    bisect(reduce_to_tridiagonal(graph_, band, sizes_).tile);
    return values_;
  }

 private:
  void announce_values() {
    if (sizes_.descending) graph_.submit(ChangeSigns{}, values_);
    if (outlets_.pick) {
      indices_ = await_pick();
      sizes_.wanted = indices_.size();
      const Tile picked = graph_.create_tile({sizes_.wanted, 1}, DType::f64);
      graph_.submit(OnHost<Paste>{{{.rows = indices_, .down = -indices_.first}, true}}, values_, picked);
      graph_.discard(std::exchange(values_, picked));
      vectors_ = graph_.create({sizes_.order, sizes_.wanted}, sizes_.dtype);
    }
    outlets_.on_values(values_);
  }

  /// The pick shapes the tasks that follow, so a checkpoint stores it among its decisions.
  Range await_pick() {
    const SizingBasis& sizing = graph_.sizing();
    const std::string key = fmt::format("pick by {}", outlets_.picked_by);
    Range picked = indices_;
    if (!sizing.recall(key, "end")) {
      const auto values = graph_.await_entries(values_);
      if (!values) return picked;
      picked = outlets_.pick(*values);
    }
    const auto decide = sizing.decider(key, {});
    decide("first", picked.first);
    decide("end", picked.end);
    return picked;
  }

  void solve_tile(const TiledMatrix& a) {
    graph_.begin_stage("one tile");
    const Index n = sizes_.order;
    const Tile scaled = graph_.create_tile({n, 1}, real_type_of(a.dtype()));
    const Tile work = graph_.create_workspace(sizes_.direct_workspace, a.dtype());
    const Tile status = graph_.create_tile({1, 1}, DType::f32);
    graph_.submit(SolveTile{sizes_.with_vectors}, a(0, 0), scaled, work, status);
    graph_.discard(work);
    graph_.submit(CheckConvergence{n}, status);
    graph_.submit(UnscaleValues{indices_.first}, largest_, scaled, values_);
    announce_values();
    if (sizes_.with_vectors && sizes_.wanted > 0) {
      paste(graph_, a, {.cols = indices_, .right = -indices_.first}, vectors_(0, 0), true);
      outlets_.vectors.deliver(graph_, vectors_(0, 0));
    }
    for (const Tile tile : {a(0, 0), scaled, status}) graph_.discard(tile);
  }

  void solve_in_stages(TiledMatrix a) {
    graph_.begin_stage("band");
    const Band band = reduce_to_band(graph_, std::move(a), sizes_);
    graph_.begin_stage("chase");
    const Tridiagonal tridiagonal = reduce_to_tridiagonal(graph_, band.tile, sizes_);
    if (!sizes_.with_vectors) return bisect(tridiagonal.tile);

    graph_.begin_stage("divide");
    const MergeTree tree(graph_, tridiagonal.tile, sizes_);
    graph_.submit(UnscaleValues{indices_.first, portable::MergeTable::value}, largest_, tree.root(), values_);
    announce_values();
    for (Index first = 0; first < sizes_.wanted; first += sizes_.slab) {
      VectorSlab z(graph_, sizes_, std::min(sizes_.slab, sizes_.wanted - first));
      graph_.begin_stage("tridiagonal vectors");
      tree.expand(indices_.first + first, z);
      graph_.begin_stage("back through chase");
      apply_chase_reflectors(graph_, tridiagonal.reflectors, sizes_, z);
      graph_.begin_stage("back through band");
      apply_band_reflectors(graph_, band.reflectors, z);
      graph_.begin_stage("deliver");
      deliver(z, first);
    }
    tree.discard();
    for (const TiledMatrix* spent : {&tridiagonal.reflectors, &band.reflectors.v, &band.reflectors.t}) {
      graph_.discard_all(*spent);
    }
  }

  void bisect(Tile tridiagonal) {
    graph_.begin_stage("bisect");
    const TiledMatrix scaled =
        graph_.create_with_tiles({sizes_.wanted, 1}, DType::f64, {sizes_.bisections_per_task, 1});
    for (Index i = 0; i < scaled.tile_rows(); ++i) {
      graph_.submit(Bisect{indices_.first, sizes_.dtype}, tridiagonal, scaled(i, 0));
      graph_.submit(UnscaleValues{.is_first = i == 0}, largest_, scaled(i, 0), values_);
      graph_.discard(scaled(i, 0));
    }
    announce_values();
  }

  /// Moves a slab into the result's columns from `first` on, and hands over the tiles that are then complete.
  void deliver(const VectorSlab& z, Index first) {
    const Move move{{0, sizes_.order}, {0, z.shape().cols}, 0, first};
    const Range columns = tiles_over(move.cols.shifted(first), vectors_.tile_shape().cols);
    Index freed = 0;
    const auto free_rows_before = [&](Index end) {
      for (; freed < end; ++freed) {
        for (Index j = 0; j < z.tile_cols(); ++j) graph_.discard(z(freed, j));
      }
    };
    for (Index i = 0; i < vectors_.tile_rows(); ++i) {
      for (Index j = columns.first; j < columns.end; ++j) {
        const Tile tile = vectors_(i, j);
        paste(graph_, z, move, tile, true);
        if (cols_of(tile.view()).end <= first + move.cols.end) outlets_.vectors.deliver(graph_, tile);
      }
      free_rows_before(rows_of(vectors_(i, 0).view()).end / sizes_.group);
    }
    free_rows_before(z.tile_rows());
  }

  Graph& graph_;
  Range indices_;
  EighSizes sizes_;
  const EighOutlets& outlets_;
  Tile largest_;
  Tile values_ = graph_.create_tile({sizes_.wanted, 1}, DType::f64);
  TiledMatrix vectors_ = graph_.create({sizes_.order, sizes_.wanted}, sizes_.dtype);
};

}  // namespace

std::optional<TiledMatrix> eigh(Graph& graph, TiledMatrix a, const EighProblem& problem,
                                const EighOutlets& outlets) {
  return Eigensolver(graph, problem, outlets).solve(std::move(a));
}

Tile band_eigenvalues(Graph& graph, Tile band, Tile largest, const EighProblem& problem) {
  static const EighOutlets unused{[](Tile /*values*/) {}};
  return Eigensolver(graph, problem, unused).solve_band(band, largest);
}

}  // namespace outcore
