#include "linalg/refine/derived_product.hpp"

#include "io/lazy/derivation.hpp"
#include "kernels/portable/formula.hpp"
#include "kernels/tile/conversion.hpp"

namespace outcore {
namespace {

/// The vectors beside a row of tiles are [x weights y sums], and those for the sums may be missing.
struct MultiplyDerivedTile {
  Index count = 0;
  bool is_hermitian = false;

  static constexpr KernelTraits traits{.name = "residual", .acts_outside = true};
  static auto access() { return std::array{Access::update, Access::update, Access::update, Access::write}; }
  [[nodiscard]] double flops(TileView a, TileView /*row*/, TileView /*col*/, TileView /*work*/) const {
    return 2 * volume(a.rows, a.cols, is_hermitian && !a.on_diagonal() ? 2 * count : count);
  }

  /// The upper triangle of a Hermitian diagonal tile is zero, and its diagonal must count only once.
  void operator()(Device& device, TileView a, TileView row, TileView col, TileView work) const {
    const Index half = row.cols / 2;
    const TileView sizes = TileView::packed(work.data, a.dtype, {a.rows, a.cols}, a.first_row, a.first_col);
    const auto add = [&](TileView matrix, Index first, Index columns) {
      device.gemm(Op::none, Op::none, 1, matrix, col.columns(first, columns), 1,
                  row.columns(half + first, columns));
      if (!is_hermitian) return;
      if (a.on_diagonal()) device.fill(0, matrix.diagonals(1));
      device.gemm(Op::adjoint, Op::none, 1, matrix, row.columns(first, columns), 1,
                  col.columns(half + first, columns));
    };
    if (half > count) {
      device.evaluate(
          {.formula = {{{.op = Operator::tile}, {.op = Operator::absolute}}, 2, is_complex(a.dtype)},
           .target = sizes,
           .tiles = {a},
           .findings = &device.findings()});
      add(sizes, count, 1);
    }
    add(a, 0, count);
  }
};

}  // namespace

bool gpu_makes_tiles(const Input& a, const SizingBasis& sizing) {
  const GpuShareOfSource share = gpu_share_of(*a.source(), sizing.gpu.only.value_or(-1));
  return sizing.gpu.room > 0 &&
         (a.source()->random_entries() || (share.is_computed && !share.has_host_matrix));
}

void multiply_derived(Graph& graph, const std::shared_ptr<const Input>& a, const Columns& x,
                      const std::vector<double>& weights, Columns& y) {
  const Index n = x.view().rows;
  const Index count = x.view().cols;
  const Index half = y.view().cols;
  const DType dtype = x.view().dtype;
  // The plan's tiles are sized for single precision, so these may have to be smaller.
  Index side = graph.sizing().tile;
  while (side > 1 && 2 * side * (side + 2 * half) * size_of(dtype) > graph.sizing().gpu.room / 4) side /= 2;
  const TiledMatrix tiles = graph.create_with_tiles({n, n}, dtype, {side, side}, erase(Load{a}));
  graph.derive_latest(derivation_for(*a, *tiles(0, 0).matrix, graph.sizing().gpu, true));

  // Tasks share what they use, since an error may unwind this thread while they run.
  const auto shared = std::make_shared<Columns>(Shape{n, half}, dtype);
  convert_block(x.view(), shared->view().columns(0, count));
  if (std::vector<double> copy = weights; half > count)
    convert_block(TileView::packed(copy.data(), DType::f64, {n, 1}), (*shared)[count]);
  const Edit start{[shared, half](TileView vectors) {
    std::fill_n(vectors.data, vectors.bytes(), std::byte{});
    convert_block(shared->beside(vectors), vectors.columns(0, half));
  }};
  const TiledMatrix vectors = graph.create_with_tiles({n, 2 * half}, dtype, {side, 2 * half}, erase(start));
  const Index blocks = vectors.tile_rows();
  const TiledMatrix work =
      graph.create_workspaces(half > count ? std::min(side, n) * std::min(side, n) : 1, blocks, dtype);

  const bool is_hermitian = a->reading().structure == Structure::hermitian;
  // The tiles of one wrapped antidiagonal share few vectors.
  for (Index wrapped = 0; wrapped < blocks; ++wrapped) {
    for (Index i = 0; i < blocks; ++i) {
      const Index j = (wrapped + blocks - i) % blocks;
      if (is_hermitian && j > i) continue;
      graph.submit(MultiplyDerivedTile{count, is_hermitian}, tiles(i, j), vectors(i, 0), vectors(j, 0),
                   work(0, i));
      graph.discard(tiles(i, j));
      graph.discard(work(0, i));
    }
  }
  for (Index i = 0; i < blocks; ++i) {
    graph.submit(Inspect{[shared, half](TileView view) {
                   convert_block(view.columns(half, half), shared->beside(view));
                 }},
                 vectors(i, 0));
    graph.discard(vectors(i, 0));
  }
  graph.wait();
  y = std::move(*shared);
}

}  // namespace outcore
