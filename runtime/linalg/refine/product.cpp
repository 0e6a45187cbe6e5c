#include "linalg/refine/product.hpp"

#include <cmath>

#include "io/lazy/derivation.hpp"
#include "kernels/portable/formula.hpp"
#include "kernels/tile/scalar.hpp"
#include "kernels/tile/vectorized.hpp"
#include "linalg/common/elementwise_tasks.hpp"
#include "linalg/common/tile_order.hpp"
#include "linalg/common/transfer.hpp"
#include "linalg/refine/vectors.hpp"

namespace outcore {
namespace {

/// The vectors beside a block of A's rows are [x weights y sums]. The product adds A x to y, and |A| weights
/// to the sums. The weights and the sums may be missing.
struct BlockProduct {
  Index count = 0;  ///< x has this many columns.
  bool is_hermitian = false;

  [[nodiscard]] bool has_sums(TileView vectors) const { return vectors.cols > 2 * count; }
  [[nodiscard]] double flops_between(TileView row, TileView col) const {
    return 2 * volume(row.rows, col.rows, is_hermitian && row.first_row != col.first_row ? 2 * count : count);
  }

  /// Adds op(a) times these columns of the first half of `from` to those of the second half of `to`.
  static void add(Device& device, Op op, TileView a, TileView from, TileView to, Range columns) {
    device.gemm(op, Op::none, 1, a, from.columns(columns.first, columns.size()), 1,
                to.columns(to.cols / 2 + columns.first, columns.size()));
  }
};

struct MultiplyDerivedTile : BlockProduct {
  static constexpr KernelTraits traits{.name = "residual", .acts_outside = true};
  static auto access() { return std::array{Access::update, Access::update, Access::update, Access::write}; }
  [[nodiscard]] double flops(TileView /*a*/, TileView row, TileView col, TileView /*work*/) const {
    return flops_between(row, col);
  }

  /// The upper triangle of a Hermitian diagonal tile is zero, and its diagonal must count only once.
  void operator()(Device& device, TileView a, TileView row, TileView col, TileView work) const {
    const auto add_both_ways = [&](TileView matrix, Range columns) {
      add(device, Op::none, matrix, col, row, columns);
      if (!is_hermitian) return;
      if (a.on_diagonal()) device.fill(0, matrix.diagonals(1));
      add(device, Op::adjoint, matrix, row, col, columns);
    };
    if (has_sums(row)) {
      const TileView sizes = TileView::packed(work.data, a.dtype, {a.rows, a.cols}, a.first_row, a.first_col);
      device.evaluate(
          {.formula = {{{.op = Operator::tile}, {.op = Operator::absolute}}, 2, is_complex(a.dtype)},
           .target = sizes,
           .tiles = {a},
           .findings = &device.findings()});
      add_both_ways(sizes, {count, count + 1});
    }
    add_both_ways(a, {0, count});
  }
};

/// Adds |a(i)| · weight to row_sums(i), and returns Σ |a(i)| row_weights(i).
template <class T>
OUTCORE_VECTORIZED double add_magnitudes(const T* a, Index count, double weight, T* row_sums,
                                         const T* row_weights) {
  double column_sum = 0;
#pragma omp simd reduction(+ : column_sum)
  for (Index i = 0; i < count; ++i) {
    const double size = magnitude(a[i]);
    row_sums[i] += static_cast<RealOf<T>>(size * weight);
    column_sum += size * std::real(row_weights[i]);
  }
  return column_sum;
}

/// A's block has no tile: its square patches are read, used and dropped while they are in a core's cache.
struct MultiplyPatches : BlockProduct {
  std::shared_ptr<const Input> input;
  Index patch = 1;

  static constexpr KernelTraits traits{.name = "residual", .placement = Placement::host};
  static auto access() { return std::array{Access::update, Access::update}; }
  [[nodiscard]] double flops(TileView row, TileView col) const { return flops_between(row, col); }

  void operator()(Device& device, TileView row, TileView col) const {
    const auto staging = std::make_unique_for_overwrite<std::byte[]>(patch * patch * size_of(row.dtype));
    const auto patch_of = [&](TileView vectors, Index top) {
      return vectors.block(top, 0, {std::min(patch, vectors.rows - top), vectors.cols});
    };
    const bool is_triangle = is_hermitian && row.first_row == col.first_row;
    for (Index j = 0; j < col.rows; j += patch) {
      for (Index i = is_triangle ? j : 0; i < row.rows; i += patch) {
        const TileView to = patch_of(row, i);
        const TileView from = patch_of(col, j);
        const TileView a = TileView::packed(staging.get(), row.dtype, {to.rows, from.rows}, row.first_row + i,
                                            col.first_row + j);
        input->load(a);
        if (is_triangle && i == j) CompleteInPlace{}(device, a);
        const bool has_mirror = is_hermitian && !a.on_diagonal();
        add(device, Op::none, a, from, to, {0, count});
        if (has_mirror) add(device, Op::adjoint, a, to, from, {0, count});
        if (has_sums(row)) add_sums(a, to, from, has_mirror);
      }
    }
  }

  void add_sums(TileView a, TileView row, TileView col, bool has_mirror) const {
    const Index sums = row.cols - 1;
    dispatch(a.dtype, [&]<class T>(T) {
      for (Index j = 0; j < a.cols; ++j) {
        const double sum = add_magnitudes(&a.at<T>(0, j), a.rows, std::real(col.at<T>(j, count)),
                                          &row.at<T>(0, sums), &row.at<T>(0, count));
        if (has_mirror) col.at<T>(j, sums) += scalar_cast<T>(sum);
      }
    });
  }
};

bool gpu_makes_tiles(const Input& a, const SizingBasis& sizing) {
  const GpuShareOfSource share = gpu_share_of(*a.source(), sizing.gpu.only.value_or(-1));
  return sizing.gpu.room > 0 &&
         (a.source()->random_entries() || (share.is_computed && !share.has_host_matrix));
}

/// Returns [C x, C 1, 0, 0] in tiles of `side` rows, where the columns of each half number `half`.
TiledMatrix start_vectors(Graph& graph, const TiledMatrix& x, const std::shared_ptr<const Scales>& scales,
                          Index side, Index half) {
  TiledMatrix vectors = graph.create_with_tiles({x.shape().rows, 2 * half}, x.dtype(), {side, 2 * half},
                                                erase(SetIdentity{.diagonal = 0}));
  transfer(graph, x, vectors, {.frees_source = false, .on_host = true});
  const auto start = [scales, half, count = x.shape().cols](TileView tile) {
    dispatch(tile.dtype, [&]<class T>(T) {
      std::fill_n(tile.as<T>() + count * tile.rows, (half - count) * tile.rows, T{1});
      std::fill_n(tile.as<T>() + half * tile.rows, half * tile.rows, T{});
    });
    scale_block(tile.columns(0, half), scales->cols, {});
  };
  for_each_row<Access::update>(graph, start, vectors);
  return vectors;
}

using StartVectors = std::function<TiledMatrix(Index side)>;

TiledMatrix multiply_on_gpu(Graph& graph, const std::shared_ptr<const Input>& a, BlockProduct product,
                            const StartVectors& start) {
  const Index n = a->info().shape.rows;
  const DType dtype = a->reading().dtype;
  // The plan's tiles are sized for single precision, so these may have to be smaller.
  Index side = graph.sizing().tile;
  while (side > 1 && 2 * side * (side + 2 * product.count + 2) * size_of(dtype) > graph.sizing().gpu.room / 4)
    side /= 2;
  const TiledMatrix tiles = graph.create_with_tiles({n, n}, dtype, {side, side}, erase(Load{a}));
  graph.derive_latest(derivation_for(*a, *tiles(0, 0).matrix, graph.sizing().gpu, true));
  TiledMatrix vectors = start(side);
  const Index work_side = product.has_sums(vectors(0, 0).view()) ? std::min(side, n) : 1;
  const TiledMatrix work = graph.create_workspaces(work_side * work_side, vectors.tile_rows(), dtype);
  for_each_by_antidiagonals({0, vectors.tile_rows()}, a->reading().structure, [&](Index i, Index j) {
    graph.submit(MultiplyDerivedTile{product}, tiles(i, j), vectors(i, 0), vectors(j, 0), work(0, i));
    graph.discard(tiles(i, j));
    graph.discard(work(0, i));
  });
  return vectors;
}

TiledMatrix multiply_on_cores(Graph& graph, const std::shared_ptr<const Input>& a, BlockProduct product,
                              const StartVectors& start) {
  const SizingBasis& sizing = graph.sizing();
  const DType dtype = a->reading().dtype;
  const Bytes staging = std::min(staging_limit, sizing.tile * sizing.tile * size_of(single_of(dtype)));
  const auto patch = std::max<Index>(static_cast<Index>(std::sqrt(staging / size_of(dtype))), 1);
  // There are enough rows of blocks for all cores, though each task takes two.
  TiledMatrix vectors = start(patch * std::clamp<Index>(a->info().shape.rows / (4 * patch * sizing.threads),
                                                        1, std::max<Index>(sizing.tile / patch, 1)));
  for_each_by_antidiagonals({0, vectors.tile_rows()}, a->reading().structure, [&](Index i, Index j) {
    graph.submit(MultiplyPatches{product, a, patch}, vectors(i, 0), vectors(j, 0));
  });
  return vectors;
}

}  // namespace

TiledMatrix multiply_unstored(Graph& graph, const std::shared_ptr<const Input>& a,
                              const std::shared_ptr<const Scales>& scales, const TiledMatrix& x,
                              bool adds_row_sums) {
  const BlockProduct product{x.shape().cols, a->reading().structure == Structure::hermitian};
  const Index half = product.count + (adds_row_sums ? 1 : 0);
  const auto multiply = gpu_makes_tiles(*a, graph.sizing()) ? multiply_on_gpu : multiply_on_cores;
  const TiledMatrix vectors =
      multiply(graph, a, product, [&](Index side) { return start_vectors(graph, x, scales, side, half); });
  TiledMatrix y = create_vectors(graph, {x.shape().rows, half}, x.dtype());
  transfer(graph, vectors, y, {.move = {.cols = {half}, .right = -half}, .on_host = true});
  for_each_row<Access::update>(
      graph, [scales](TileView tile) { scale_block(tile, scales->rows, {}); }, y);
  return y;
}

}  // namespace outcore
