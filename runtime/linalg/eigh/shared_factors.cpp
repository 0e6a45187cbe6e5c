#include "linalg/eigh/shared_factors.hpp"

#include "linalg/eigh/band_tasks.hpp"

namespace outcore {
namespace {

/// x ← β x + op(a) v
struct AddProduct {
  Index first = 0;
  Op op = Op::none;
  double beta = 1;

  static constexpr Accuracy accuracy = Accuracy::normwise;
  static constexpr KernelTraits traits{.name = "product"};
  [[nodiscard]] Parameters parameters() const { return {first, op, beta}; }
  [[nodiscard]] auto access() const {
    return std::array{Access::read, Access::read, accumulator_access(beta)};
  }
  [[nodiscard]] double flops(TileView /*a*/, TileView v, TileView x) const {
    return 2 * volume(v.from(first, 0).rows, x.from(first, 0).rows, x.cols);
  }
  void operator()(Blas& device, TileView a, TileView v, TileView x) const {
    device.gemm(op, Op::none, 1, a.from(first, first), v.from(first, 0), beta, x.from(first, 0));
  }
};

/// Aᵢⱼ −= Vᵢ Wⱼᴴ + Wᵢ Vⱼᴴ
struct SubtractProducts {
  Index first = 0;

  static constexpr Accuracy accuracy = Accuracy::normwise;
  static constexpr KernelTraits traits{.name = "update"};
  [[nodiscard]] Parameters parameters() const { return {first}; }
  static auto access() {
    return std::array{Access::read, Access::read, Access::read, Access::read, Access::update};
  }
  [[nodiscard]] double flops(TileView vi, TileView /*wi*/, TileView vj, TileView /*wj*/,
                             TileView /*a*/) const {
    return 4 * volume(vi.from(first, 0).rows, vj.from(first, 0).rows, vi.cols);
  }
  void operator()(Blas& device, TileView vi, TileView wi, TileView vj, TileView wj, TileView a) const {
    device.gemm(Op::none, Op::adjoint, -1, vi.from(first, 0), wj.from(first, 0), 1, a.from(first, first));
    device.gemm(Op::none, Op::adjoint, -1, wi.from(first, 0), vj.from(first, 0), 1, a.from(first, first));
  }
};

}  // namespace

SharedFactors::SharedFactors(Graph& graph, const TiledMatrix& a, Index b)
    : graph_(graph),
      b_(b),
      v_(create_thin(a)),
      pending_v_(create_thin(a)),
      pending_w_(create_thin(a)),
      passing_(create_thin(a)),
      products_(graph, *v_(0, 0).matrix),
      overlaps_(graph, {.shape = {b, b}, .dtype = a.dtype(), .tile = {b, b}}) {}

TiledMatrix SharedFactors::create_thin(const TiledMatrix& a) const {
  return graph_.create_with_tiles({a.shape().rows, b_}, a.dtype(), {a.tile_shape().rows, b_});
}

void SharedFactors::copy_to_panel(Tile a, Move move, Tile panel, Index place) const {
  const Tile part = passing_(a.i, 0);
  const Range columns = move.cols.within(cols_of(a.view()));
  graph_.submit(Urgent<Paste>{{{move.rows, columns, 0, -move.cols.first}, true}}, a, part);
  graph_.submit(Urgent<Paste>{{{move.rows, columns.shifted(-move.cols.first), 0, place}}}, part, panel);
  graph_.discard(part);
}

void SharedFactors::take_reflectors(Index first, Tile panel, Index place) const {
  for (Index i = tiles_from(first).first; i < v_.tile_rows(); ++i)
    graph_.submit(Urgent<Paste>{{{{first}, {place, place + b_}, 0, -place}, true}}, panel, v_(i, 0));
}

void SharedFactors::multiply(Index first, Tile a) {
  const auto add = [&](Op op, Index from, Index to) {
    const auto [sum, beta] = products_.term(a, to);
    graph_.submit(AddProduct{first, op, beta}, a, v_(from, 0), sum);
  };
  add(Op::none, a.j, a.i);
  if (a.i != a.j) add(Op::adjoint, a.i, a.j);
}

void SharedFactors::collect(Index first, Tile thin) {
  const Tile x = passing_(thin.i, 0);
  products_.collect(x, first);
  graph_.submit(Urgent<Paste>{{{.rows = {first}}, true}}, v_(thin.i, 0), thin);
  graph_.submit(Urgent<Paste>{{{.rows = {first}, .right = b_}}}, x, thin);
  graph_.discard(x);
}

void SharedFactors::find_overlap(Index first, const TiledMatrix& thin, Tile overlap) {
  for (Index i = tiles_from(first).first; i < thin.tile_rows(); ++i) {
    const auto [sum, beta] = overlaps_.term(thin(i, 0), 0);
    graph_.submit(AddOverlap<LeanFactors>{first, beta}, thin(i, 0), sum);
  }
  overlaps_.collect(overlap);
}

void SharedFactors::finish_step(Index first, const TiledMatrix& thin) {
  for (Index i = tiles_from(first - b_).first; i < thin.tile_rows(); ++i) {
    graph_.discard(pending_v_(i, 0));
    graph_.discard(pending_w_(i, 0));
    if (!tiles_from(first).contains(i)) continue;
    graph_.submit(Urgent<Paste>{{{{first}, {b_, 2 * b_}, 0, -b_}, true}}, thin(i, 0), pending_w_(i, 0));
    graph_.discard(thin(i, 0));
  }
  std::swap(v_, pending_v_);
}

void SharedFactors::update(Index first, Tile a) const {
  graph_.submit(SubtractProducts{first}, pending_v_(a.i, 0), pending_w_(a.i, 0), pending_v_(a.j, 0),
                pending_w_(a.j, 0), a);
}

void SharedFactors::discard() const {
  graph_.discard_all(pending_v_);
  graph_.discard_all(pending_w_);
}

}  // namespace outcore
