#include "linalg/refine/system.hpp"

#include <cmath>

#include "linalg/refine/derived_product.hpp"

namespace outcore {

// Tasks share the vectors that they use, since an error may unwind this thread while they run.

ScaledSystem::ScaledSystem(Graph& graph, Parts parts) : graph_(graph), parts_(std::move(parts)) {}

Columns ScaledSystem::solve(Columns r) {
  ++solves_;
  const auto given = std::make_shared<Columns>(std::move(r));
  const Index count = given->view().cols;
  // Each column is scaled up, since a residual would underflow in single precision.
  Scales::Exponents lifts(count);
  for (Index j = 0; j < count; ++j) {
    const double largest = largest_of((*given)[j]);
    if (largest > 0 && std::isfinite(largest)) lifts[j] = static_cast<std::int16_t>(-std::ilogb(largest));
  }
  scale_block(given->view(), {}, lifts);

  const auto found = std::make_shared<Columns>(zeros(count));
  const Edit narrow{[given](TileView tile) { convert_block(given->beside(tile), tile); }};
  const TiledMatrix z = parts_.substitute(graph_.create({order_, count}, single_of(dtype_), erase(narrow)));
  graph_.for_each_tile(z, [&](Tile tile) {
    graph_.submit(Inspect{[found](TileView view) { convert_block(view, found->beside(view)); }}, tile);
    graph_.discard(tile);
  });
  graph_.wait();
  *given = zeros(0);  // The graph would keep the columns alive.
  scale_block(found->view(), {}, lifts, -1);
  return std::move(*found);
}

Columns ScaledSystem::multiply(Columns y) {
  const Index count = y.view().cols;
  const Index extra = row_sums_ ? 0 : 1;
  Columns product = zeros(count + extra);
  std::vector<double> weights(extra * order_, 1);
  scale_block(y.view(), scales().cols, {});
  scale_block(TileView::packed(weights.data(), DType::f64, {extra * order_, 1}), scales().cols, {});
  if (gpu_makes_tiles(*parts_.a, graph_.sizing())) {
    multiply_derived(graph_, parts_.a, y, weights, product);
  } else {
    multiply_on_cores(y, std::move(weights), product);
  }
  scale_block(product.view(), scales().rows, {});
  if (extra > 0) convert_block(product[count], row_sums_.emplace(zeros(1))[0]);
  convert_block(product.view().columns(0, count), y.view());
  return y;
}

void ScaledSystem::multiply_on_cores(Columns& x, std::vector<double> weights, Columns& y) {
  struct Shared {
    Columns x;
    Columns product;
    std::vector<double> weights;
    MultiplyUnstored::Operands operands;
  };
  const Index n = order_;
  const Index columns = y.view().cols;
  const Structure structure = parts_.a->reading().structure;
  const auto shared = std::make_shared<Shared>(Shared{std::move(x), std::move(y), std::move(weights)});

  const SizingBasis& sizing = graph_.sizing();
  const Bytes staging = std::min(staging_limit, sizing.tile * sizing.tile * size_of(single_of(dtype_)));
  const auto patch = std::max<Index>(static_cast<Index>(std::sqrt(staging / size_of(dtype_))), 1);
  shared->operands = {[a = parts_.a](TileView block) { a->load(block); }, patch, structure, shared->x.view(),
                      columns > shared->x.view().cols ? shared->weights.data() : nullptr};

  // There are enough rows of blocks for all cores, though each task takes two.
  const Index side =
      patch * std::clamp<Index>(n / (4 * patch * sizing.threads), 1, std::max<Index>(sizing.tile / patch, 1));
  const TiledMatrix sums =
      graph_.create_with_tiles({n, columns}, dtype_, {side, columns}, erase(SetIdentity{.diagonal = 0}));
  const Index blocks = sums.tile_rows();
  const bool hermitian = structure == Structure::hermitian;
  // The blocks of one wrapped antidiagonal share no sums.
  for (Index wrapped = 0; wrapped < blocks; ++wrapped) {
    for (Index i = 0; i < blocks; ++i) {
      const Index j = (wrapped + blocks - i) % blocks;
      if (hermitian && j > i) continue;
      graph_.submit(MultiplyUnstored{{shared, &shared->operands}, {j * side, std::min((j + 1) * side, n)}},
                    sums(i, 0), sums(hermitian ? j : i, 0));
    }
  }
  for (Index i = 0; i < blocks; ++i) {
    graph_.submit(Inspect{[shared](TileView view) { convert_block(view, shared->product.beside(view)); }},
                  sums(i, 0));
    graph_.discard(sums(i, 0));
  }
  graph_.wait();
  x = std::move(shared->x);
  y = std::move(shared->product);
}

}  // namespace outcore
