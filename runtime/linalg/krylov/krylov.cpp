#include "linalg/krylov/krylov.hpp"

#include "kernels/arithmetic.hpp"
#include "linalg/common/partial_sums.hpp"
#include "linalg/common/tile_order.hpp"
#include "linalg/common/transfer.hpp"
#include "linalg/eigh/eigh.hpp"
#include "linalg/krylov/convergence.hpp"
#include "linalg/krylov/tasks.hpp"
#include "linalg/svd/svd.hpp"

namespace outcore {
namespace {

// These seeds are far from each other, and from those that users give to generators.
constexpr std::uint64_t right_seed = 0x6b72796c00000000;
constexpr std::uint64_t left_seed = 0x6b72796d00000000;

TiledMatrix create_blocks(Graph& graph, const KrylovSizes& sizes, Shape blocks,
                          std::shared_ptr<const Kernel> origin = nullptr) {
  return graph.create_with_tiles({blocks.rows * sizes.block, blocks.cols * sizes.block}, sizes.dtype,
                                 {sizes.block, sizes.block}, std::move(origin));
}

Tile zero_column(Graph& graph, Index rows) {
  return graph.create_with_tiles({rows, 1}, DType::f64, {rows, 1}, erase(SetIdentity{.diagonal = 0}))(0, 0);
}

void copy_leading(Graph& graph, const TiledMatrix& from, const TiledMatrix& to) {
  graph.for_each_tile(to, [&](Tile tile) { paste(graph, from, {}, tile, true); });
}

}  // namespace

Krylov::Krylov(Graph& graph, TiledMatrix a, const KrylovProblem& problem)
    : graph_(graph),
      a_(std::move(a)),
      sizes_(problem, graph.sizing()),
      right_(graph, problem.shape.cols, sizes_.block, problem.dtype, right_seed),
      left_(graph, problem.shape.rows, sizes_.block, problem.dtype, left_seed),
      projected_(
          create_blocks(graph, sizes_, {sizes_.blocks, sizes_.blocks}, erase(SetIdentity{.diagonal = 0}))),
      progress_(zero_column(graph, progress::size)),
      record_(progress::size) {
  check_worth_trying(sizes_);
  graph.spread(a_);
}

// Passes alternate in direction, so that each starts with the tiles that the last one left in memory.
TiledMatrix Krylov::multiply(Op op, const TiledMatrix& x, TiledMatrix product) {
  graph_.begin_stage("passes");
  std::vector<Tile> tiles;
  for_each_tile_side_by_side(a_, sizes_.side_by_side, [&](Tile tile) { tiles.push_back(tile); });
  if (passes_++ % 2 == 1) std::ranges::reverse(tiles);
  const TiledMatrix work = graph_.create(a_.shape(), a_.dtype());
  PartialSums sums(graph_, *product(0, 0).matrix);
  const auto sum_for = [&](Tile tile, Index i) {
    const auto [sum, beta] = sums.term(tile, product(i, 0));
    if (beta == 0) graph_.submit(Clear{}, sum);
    return sum;
  };
  // On one place, the order of tasks in stored checkpoints has every sum cleared before the first product.
  if (!is_shared(graph_.sizing())) graph_.for_each_tile(product, [&](Tile tile) { sum_for(tile, tile.i); });
  for (const Tile tile : tiles) {
    if (sizes_.is_hermitian && tile.i == tile.j) {
      graph_.submit(MultiplyHermitianTile{}, tile, x(tile.i, 0), work(tile.i, tile.i), sum_for(tile, tile.i));
      graph_.discard(work(tile.i, tile.i));
      continue;
    }
    if (op == Op::none) graph_.submit(Gemm{}, tile, x(tile.j, 0), sum_for(tile, tile.i));
    if (op == Op::adjoint || sizes_.is_hermitian)
      graph_.submit(Gemm{.op_a = Op::adjoint}, tile, x(tile.i, 0), sum_for(tile, tile.j));
  }
  graph_.for_each_tile(product, [&](Tile tile) { sums.collect(tile); });
  graph_.begin_stage("orthogonalize");
  if (passes_ <= sizes_.passes_per_round()) record_grading(product);
  return product;
}

// This fills the last row of T's tiles, and for the SVD the last column too, and returns W.
Basis::Candidate Krylov::extend() {
  const Index j = right_.size() - 1;
  TiledMatrix w = multiply(Op::none, right_.last(), left_.create_block());
  if (!sizes_.is_hermitian) {
    left_.append(left_.orthonormalize(
        left_.project(std::move(w), Op::none, [&](Index l) { return projected_(l, j); })));
    w = multiply(Op::adjoint, left_.last(), right_.create_block());
  }
  return right_.project(std::move(w), Op::adjoint, [&](Index l) { return projected_(j, l); });
}

Krylov::RitzPairs Krylov::solve_projected(Index blocks) const {
  const Index order = right_.size() * sizes_.block;
  RitzPairs pairs{graph_.create_tile({order, 1}, DType::f64),
                  create_blocks(graph_, sizes_, {right_.size(), blocks})};
  if (!sizes_.is_hermitian) pairs.left = create_blocks(graph_, sizes_, {right_.size(), blocks});
  const auto keep_values = [&](Tile values) {
    graph_.submit(TakeLeading{.of_values = true}, values, pairs.values);
  };

  const Index first_temporary = graph_.matrix_count();
  TiledMatrix t = graph_.create({order, order}, sizes_.dtype).as(a_.structure());
  copy_leading(graph_, projected_, t);
  if (pairs.left) {
    const Svd found = svd(graph_, std::move(t), {{order, order}, sizes_.dtype, order, true, true});
    keep_values(found.values);
    copy_leading(graph_, found.u.value(), *pairs.left);
    copy_leading(graph_, found.v.value(), pairs.right);
  } else {
    const EighProblem all{order, sizes_.dtype, {0, order}, true, sizes_.wants_largest};
    copy_leading(graph_, eigh(graph_, std::move(t), all, {keep_values}).value(), pairs.right);
  }
  graph_.discard_matrices({first_temporary, graph_.matrix_count()});
  return pairs;
}

// The first products are with nearly random columns, so their rows show the sizes of A's rows or columns.
void Krylov::record_grading(const TiledMatrix& product) const {
  const Tile counts = zero_column(graph_, CountRowSizes::exponents);
  for (Index i = 0; i < product.tile_rows(); ++i) graph_.submit(CountRowSizes{}, product(i, 0), counts);
  graph_.submit(RecordGrading{}, counts, progress_);
  graph_.discard(counts);
}

void Krylov::record_round(const Basis::Candidate& w) const {
  const RitzPairs& pairs = ritz_.value();
  const TiledMatrix residuals =
      right_.times(w.columns, (pairs.left ? *pairs.left : pairs.right)(right_.size() - 1, 0));
  const Tile gram = right_.gram(residuals);
  graph_.submit(RecordRound{sizes_.wanted, least_share_of_norm(sizes_)}, pairs.values, gram, w.scale,
                progress_);
  graph_.discard_all(residuals);
  graph_.discard(gram);
}

// In the basis of the Ritz vectors T is diagonal. The next round finds their coupling to the next block.
void Krylov::restart() {
  graph_.begin_stage("restart");
  const RitzPairs& pairs = ritz_.value();
  right_.rotate(pairs.right);
  if (pairs.left) left_.rotate(*pairs.left);
  graph_.discard_all(projected_);
  for (Index l = 0; l < right_.size(); ++l) graph_.submit(SetRitzValues{}, pairs.values, projected_(l, l));
}

void Krylov::discard_ritz_pairs() {
  const RitzPairs& pairs = ritz_.value();
  graph_.discard(pairs.values);
  graph_.discard_all(pairs.right);
  if (pairs.left) graph_.discard_all(*pairs.left);
}

void Krylov::start_next_round(Basis::Candidate w) {
  graph_.begin_stage("orthogonalize");
  TiledMatrix next = right_.orthonormalize(std::move(w));
  if (right_.size() == sizes_.blocks) restart();
  right_.append(std::move(next));
  discard_ritz_pairs();
}

void Krylov::iterate(const std::function<void()>& after_round) {
  graph_.begin_stage("orthogonalize");
  right_.append(right_.orthonormalize(right_.project(right_.random_block(), Op::none, {})));
  std::optional<Basis::Candidate> w;
  const auto round = [&](Index /*number*/) {
    if (w) start_next_round(std::move(*w));
    w = extend();
    graph_.in_one_stage("projected problem", [&] {
      ritz_ = solve_projected(right_.size() == sizes_.blocks ? sizes_.kept_blocks() : 1);
      record_round(*w);
    });
  };
  graph_.repeat(sizes_.blocks + 1, progress_, round, [&](const std::vector<double>& entries) {
    record_ = entries;
    after_round();
    return has_converged(sizes_, record_, passes_);
  });
  graph_.discard_all(w.value().columns);
  graph_.discard_all(a_);
  graph_.seal();
}

Tile Krylov::values(bool reversed) const {
  const Tile leading = graph_.create_tile({sizes_.wanted, 1}, DType::f64);
  graph_.submit(TakeLeading{true, reversed}, ritz_.value().values, leading);
  return leading;
}

TiledMatrix Krylov::vectors(Side side, bool reversed) {
  Basis& basis = side == Side::left ? left_ : right_;
  const TiledMatrix& all = side == Side::left ? ritz_.value().left.value() : ritz_.value().right;
  const TiledMatrix leading =
      graph_.create_with_tiles({all.shape().rows, sizes_.wanted}, sizes_.dtype, all.tile_shape());
  for (Index l = 0; l < basis.size(); ++l)
    graph_.submit(TakeLeading{false, reversed}, all(l, 0), leading(l, 0));
  basis.rotate(leading);
  TiledMatrix result = graph_.create(basis.last().shape(), sizes_.dtype);
  transfer(graph_, basis.last(), result, {.move = {{0, result.shape().rows}, {0, sizes_.wanted}}});
  return result;
}

}  // namespace outcore
