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
#include "linalg/eigh/way_back.hpp"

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
    scale(a);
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
    find_values(reduce_to_tridiagonal(graph_, band, sizes_).tile);
    return values_;
  }

 private:
  void scale(const TiledMatrix& a) {
    if (!sizes_.is_direct && band_version(graph_.sizing()) >= 2) {
      for (Index i = 0; i < a.tile_rows(); ++i) graph_.submit(CompleteInPlace{}, a(i, i));
      largest_ = measure(graph_, a);
      prepare_ = scale_on_first_use(graph_, largest_, sizes_.descending);
      return;
    }
    largest_ = measure(graph_, a, false, sizes_.is_direct);
    graph_.for_each_tile(a, [&](Tile tile) {
      graph_.submit(ScaleTile{.structure = Structure::hermitian,
                              .threads = graph_.sizing().task_threads,
                              .negates = sizes_.descending},
                    largest_, tile);
      if (tile.i == tile.j && !sizes_.is_direct) graph_.submit(CompleteInPlace{}, tile);
    });
  }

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

  struct Narrowed {
    Band band;
    NarrowingReflectors reflectors;
  };

  Narrowed reduce(TiledMatrix a) {
    graph_.begin_stage("band");
    if (sizes_.wide_band == 0) return {reduce_to_band(graph_, std::move(a), sizes_, prepare_)};
    WideBand wide = reduce_to_wide_band(graph_, std::move(a), sizes_, prepare_);
    NarrowedBand narrowed = narrow(graph_, wide.blocks, sizes_);
    return {{narrowed.tile, std::move(wide.reflectors)}, std::move(narrowed.left)};
  }

  void solve_in_stages(TiledMatrix a) {
    auto [band, narrowing] = reduce(std::move(a));
    graph_.begin_stage("chase");
    if (!sizes_.with_vectors) return find_values(reduce_to_tridiagonal(graph_, band.tile, sizes_).tile);

    // The cores merge what is final while the chase goes on. Version 1 makes its tree after the chase.
    std::optional<MergeTree> growing;
    ChaseProgress on_progress;
    if (band_version(graph_.sizing()) >= 2)
      on_progress = std::bind_front(&MergeTree::grow, &growing.emplace(graph_, sizes_));
    Tridiagonal tridiagonal = reduce_to_tridiagonal(graph_, band.tile, sizes_, on_progress);
    graph_.begin_stage("divide");
    MergeTree& tree = growing ? *growing : growing.emplace(graph_, sizes_);
    tree.grow(tridiagonal.tile, sizes_.order);
    graph_.submit(UnscaleValues{indices_.first, portable::MergeTable::value}, largest_, tree.root(), values_);
    announce_values();
    const WayBack way_back{std::move(tridiagonal.reflectors), std::move(narrowing),
                           std::move(band.reflectors)};
    for (Index first = 0; first < sizes_.wanted; first += sizes_.slab) {
      VectorSlab z(graph_, sizes_, std::min(sizes_.slab, sizes_.wanted - first));
      graph_.begin_stage("tridiagonal vectors");
      tree.expand(indices_.first + first, z);
      way_back.take(graph_, sizes_, z, {vectors_, first, outlets_.vectors});
    }
    tree.discard();
    way_back.discard(graph_);
  }

  void find_values(Tile tridiagonal) {
    bisect(graph_, tridiagonal, indices_.first, sizes_, largest_, values_);
    announce_values();
  }

  Graph& graph_;
  Range indices_;
  EighSizes sizes_;
  const EighOutlets& outlets_;
  Tile largest_;
  TilePreparation prepare_;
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
