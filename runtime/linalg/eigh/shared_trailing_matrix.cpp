#include "linalg/common/partial_sums.hpp"
#include "linalg/eigh/band_tasks.hpp"
#include "linalg/eigh/trailing_matrix.hpp"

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

/// The matrix's tiles never travel. V and W go to every place, each once and on its own, and each place has a
/// partial sum of X = A V. Only the small steps between X and W use the LeanFactors.
class SharedTrailingMatrix final : public TrailingMatrix {
 public:
  SharedTrailingMatrix(Graph& graph, TiledMatrix a, const EighSizes& sizes, const TilePreparation& prepare)
      : TrailingMatrix(graph, std::move(a), sizes, prepare, LeanFactors::parts) {
    if (sizes.wide_band == 0) l_ = graph.create_tile({b_, b_}, a_.dtype());
  }

  void apply_panel(Index column, Tile panel, Index offset, Tile factors) override {
    if (!l_) return apply_reflectors(column, panel, offset, factors);
    graph_.submit(Urgent<Paste>{{{{0, b_}, {b_, 2 * b_}, 0, -b_}, true}}, factors, *l_);
    apply_reflectors(column, panel, offset, *l_);
    graph_.discard(*l_);
  }

  void discard() const override {
    graph_.discard(overlap_);
    graph_.discard_all(pending_v_);
    graph_.discard_all(pending_w_);
  }

 private:
  void apply_reflectors(Index column, Tile panel, Index offset, Tile l) {
    const Index first = column + b_;
    for_each_thin_tile(first, [&](Tile thin) {
      graph_.submit(Urgent<Paste>{{{{first}, {offset, offset + b_}, 0, -offset}, true}}, panel,
                    v_(thin.i, 0));
    });
    multiply(column);
    for_each_thin_tile(first, [&](Tile thin) {
      collect(first, thin);
      graph_.submit(ApplyBlockFactor{first}, l, thin);
    });
    for_each_thin_tile(first, [&](Tile thin) {
      const auto [sum, beta] = overlaps_.term(thin, overlap_);
      graph_.submit(AddOverlap<LeanFactors>{first, beta}, thin, sum);
    });
    overlaps_.collect(overlap_);
    graph_.submit(Trsm{}, l, overlap_);
    for_each_thin_tile(
        first, [&](Tile thin) { graph_.submit(FinishThinFactors<LeanFactors>{first}, overlap_, thin); });
    make_pending(column);
  }

  /// Sets one tile of the LeanFactors to [V X].
  void collect(Index first, Tile thin) {
    const Tile x = passing_(thin.i, 0);
    products_.collect(x, first);
    graph_.submit(Urgent<Paste>{{{.rows = {first}}, true}}, v_(thin.i, 0), thin);
    graph_.submit(Urgent<Paste>{{{.rows = {first}, .right = b_}}}, x, thin);
    graph_.discard(x);
  }

  /// Copies W out of the LeanFactors, and frees their tiles. This step's update is then the pending one.
  void make_pending(Index column) {
    const Index first = column + b_;
    for_each_thin_tile(column, [&](Tile thin) {
      const Tile w = pending_w_(thin.i, 0);
      graph_.discard(pending_v_(thin.i, 0));
      graph_.discard(w);
      if (!tiles_from(first).contains(thin.i)) return;
      graph_.submit(Urgent<Paste>{{{{first}, {b_, 2 * b_}, 0, -b_}, true}}, thin, w);
      graph_.discard(thin);
    });
    std::swap(v_, pending_v_);
  }

  // Only the tile's few columns travel to the panel's place.
  void copy_to_panel(Tile a, Move move, Tile panel) const override {
    const Tile part = passing_(a.i, 0);
    const Index column = move.cols.first;
    const Range columns = move.cols.within(cols_of(a.view()));
    graph_.submit(Urgent<Paste>{{{move.rows, columns, 0, -column}, true}}, a, part);
    graph_.submit(Urgent<Paste>{{{move.rows, columns.shifted(-column), 0, column + move.right}}}, part,
                  panel);
    graph_.discard(part);
  }

  void update_tile(Index column, Tile a) const override {
    graph_.submit(SubtractProducts{column}, pending_v_(a.i, 0), pending_w_(a.i, 0), pending_v_(a.j, 0),
                  pending_w_(a.j, 0), a);
  }

  void multiply_tile(Index first, Tile a) override {
    const auto add = [&](Op op, Index from, Index to) {
      const auto [sum, beta] = products_.term(a, passing_(to, 0));
      graph_.submit(AddProduct{first, op, beta}, a, v_(from, 0), sum);
    };
    add(Op::none, a.j, a.i);
    if (a.i != a.j) add(Op::adjoint, a.i, a.j);
  }

  TiledMatrix v_ = create_thin(b_);
  TiledMatrix pending_v_ = create_thin(b_);
  TiledMatrix pending_w_ = create_thin(b_);
  TiledMatrix passing_ = create_thin(b_);  // These tiles carry columns to the panel, and X to its home.
  PartialSums products_{graph_, *passing_(0, 0).matrix};
  PartialSums overlaps_{graph_, *overlap_.matrix};
  std::optional<Tile> l_;  // A narrow band's T⁻ᴴ travels in this tile, without the rest of the PanelFactors.
};

}  // namespace

std::unique_ptr<TrailingMatrix> make_shared_trailing_matrix(Graph& graph, TiledMatrix a,
                                                            const EighSizes& sizes,
                                                            const TilePreparation& prepare) {
  return std::make_unique<SharedTrailingMatrix>(graph, std::move(a), sizes, prepare);
}

}  // namespace outcore
