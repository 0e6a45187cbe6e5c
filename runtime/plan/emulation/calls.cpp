#include "plan/emulation/calls.hpp"

#include <limits>

#include "kernels/arithmetic.hpp"
#include "plan/tiered_graph.hpp"

namespace outcore {
namespace {

/// Notes the calls instead of making them. Each tile gets a made-up address, by which its blocks are known.
class CallList final : public Blas {
 public:
  CallList(const Instruction& task, Index trsm_leaf) : task_(task), trsm_leaf_(trsm_leaf) {}

  std::vector<BlasCall> take() && {
    std::array<TileView, most_operands> tiles;
    for (std::size_t i = 0; i < task_.bindings.size(); ++i) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): Nothing reads the address.
      tiles.at(i) = task_.bindings[i].tile.view(reinterpret_cast<std::byte*>((i + 1) * spacing));
    }
    const auto accuracy = task_.kernel->run_on_blas(*this, std::span(tiles).first(task_.bindings.size()));
    for (BlasCall& call : calls_) call.accuracy = accuracy.value_or(Accuracy::entrywise);
    return std::move(calls_);
  }

  [[nodiscard]] Leaves leaves() const override { return {trsm_leaf_, std::numeric_limits<Index>::max()}; }

  void gemm(Op op_a, Op op_b, Scalar alpha, TileView a, TileView b, Scalar beta, TileView c) override {
    calls_.push_back({Kind::gemm, find(a), find(b), find(c), op_a, op_b, alpha, beta});
  }
  void inner_products(TileView a, TileView b, TileView c) override {
    calls_.push_back({Kind::inner_products, find(a), find(b), find(c), Op::adjoint, Op::none, 1, 0});
  }
  void herk(Op op, double alpha, TileView a, double beta, TileView c) override {
    calls_.push_back({Kind::herk, find(a), find(a), find(c), op, adjoint_of(op), alpha, beta});
  }
  void trsm(Side side, Op op, TileView l, TileView b, Part part) override {
    calls_.push_back({.kind = Kind::trsm,
                      .a = find(l),
                      .b = find(b),
                      .c = find(b),
                      .op_a = op,
                      .side = side,
                      .part = part});
  }

 private:
  using Kind = BlasCall::Kind;
  static constexpr std::uintptr_t spacing = std::uintptr_t{1} << 56U;

  [[nodiscard]] TileBlock find(TileView block) const {
    const Tile tile = task_.bindings.at(reinterpret_cast<std::uintptr_t>(block.data) / spacing - 1).tile;
    return {tile, Range{0, block.rows}.shifted(block.first_row - tile.view().first_row),
            Range{0, block.cols}.shifted(block.first_col - tile.view().first_col)};
  }

  const Instruction& task_;
  Index trsm_leaf_;
  std::vector<BlasCall> calls_;
};

}  // namespace

double BlasCall::flops() const {
  const double weight = kind == Kind::herk || kind == Kind::trsm ? 1 : 2;
  return weight * flop_weight(c.tile.matrix->dtype) * volume(c.rows.size(), c.cols.size(), depth());
}

void BlasCall::operator()(Device& device, TileView tile_a, TileView tile_b, TileView tile_c) const {
  switch (kind) {
    case Kind::gemm: return device.gemm(op_a, op_b, alpha, a.in(tile_a), b.in(tile_b), beta, c.in(tile_c));
    case Kind::inner_products: return device.inner_products(a.in(tile_a), b.in(tile_b), c.in(tile_c));
    case Kind::herk: return Herk{op_a, alpha.real(), beta.real()}(device, a.in(tile_a), c.in(tile_c));
    case Kind::trsm: return Trsm{side, op_a, part}(device, a.in(tile_a), c.in(tile_c));
  }
}

std::vector<BlasCall> calls_of(const Instruction& task, Index trsm_leaf) {
  return CallList(task, trsm_leaf).take();
}

}  // namespace outcore
