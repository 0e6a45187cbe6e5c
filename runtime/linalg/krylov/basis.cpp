#include "linalg/krylov/basis.hpp"

#include "kernels/arithmetic.hpp"
#include "linalg/common/probe_tasks.hpp"
#include "linalg/eigh/value_tasks.hpp"
#include "linalg/krylov/tasks.hpp"

namespace outcore {

TiledMatrix Basis::create_block(Index width, std::shared_ptr<const Kernel> origin) const {
  return graph_.create_with_tiles({rows_, width}, dtype_, {graph_.sizing().tile, width}, std::move(origin));
}

TiledMatrix Basis::random_block() { return create_block(width_, erase(RandomProbes{.seed = seed_++})); }

TiledMatrix Basis::times(const TiledMatrix& x, Tile m) const {
  TiledMatrix product = create_block();
  for (Index i = 0; i < x.tile_rows(); ++i) graph_.submit(Gemm{.beta = 0}, x(i, 0), m, product(i, 0));
  return product;
}

Tile Basis::gram(const TiledMatrix& x) const {
  const Tile sum = create_square();
  for (Index i = 0; i < x.tile_rows(); ++i)
    graph_.submit(Gemm{.op_a = Op::adjoint, .beta = i == 0 ? 0.0 : 1.0}, x(i, 0), x(i, 0), sum);
  return sum;
}

// The second loop goes back up, and so starts with the rows that are still in memory.
void Basis::subtract_projection(const TiledMatrix& w, Op form,
                                const std::function<Tile(Index)>& coefficients) const {
  for (Index i = 0; i < w.tile_rows(); ++i) {
    const Gemm sum{.op_a = Op::adjoint, .beta = i == 0 ? 0.0 : 1.0};
    for (Index l = 0; l < size(); ++l) {
      const Tile v = blocks_[l](i, 0);
      graph_.submit(sum, form == Op::none ? v : w(i, 0), form == Op::none ? w(i, 0) : v, coefficients(l));
    }
  }
  for (Index i = w.tile_rows() - 1; i >= 0; --i) {
    for (Index l = 0; l < size(); ++l)
      graph_.submit(Gemm{.op_b = form, .alpha = -1}, blocks_[l](i, 0), coefficients(l), w(i, 0));
  }
}

Basis::Candidate Basis::project(TiledMatrix w, Op form,
                                const std::function<Tile(Index)>& coefficients) const {
  const Tile largest = graph_.create_tile({width_, w.tile_rows()}, DType::f64);
  const Tile scale = create_square();
  for (Index i = 0; i < w.tile_rows(); ++i) graph_.submit(MeasureBlockTile{i}, w(i, 0), largest);
  graph_.submit(ChooseScale{}, largest, scale);
  graph_.discard(largest);
  subtract_projection(w, form, coefficients);
  Candidate candidate{times(w, scale), scale};
  graph_.discard_all(w);
  return candidate;
}

// This is one step of the SVQB method. It does not drop the directions that are lost in the Gram matrix's
// rounding errors: it magnifies them by about 1 / √ε, for the next step to find.
TiledMatrix Basis::normalize(const TiledMatrix& x, bool adds_noise) {
  const Tile directions = gram(x);
  const Tile values = graph_.create_tile({width_, 1}, real_type_of(dtype_));
  const Tile work = graph_.create_workspace(graph_.sizing().device.eigh_workspace(width_, true), dtype_);
  const Tile status = graph_.create_tile({1, 1}, DType::f32);
  const Tile weights = create_square();
  if (adds_noise) graph_.submit(CheckGram{}, directions);
  graph_.submit(SolveTile{true}, directions, values, work, status);
  graph_.discard(work);
  graph_.submit(WeighDirections{rows_}, directions, values, status, weights);

  TiledMatrix q = create_block();
  const TiledMatrix noise = random_block();
  for (Index i = 0; i < x.tile_rows(); ++i) {
    graph_.submit(Gemm{.beta = 0}, x(i, 0), directions, q(i, 0));
    if (adds_noise) graph_.submit(Gemm{}, noise(i, 0), weights, q(i, 0));
    graph_.discard(x(i, 0));
    graph_.discard(noise(i, 0));
  }
  for (const Tile spent : {directions, values, status, weights}) graph_.discard(spent);
  return q;
}

// The noise leaves a condition number of at most 1 / ε. Two steps bring that down to a modest one, a third to
// about 1, and the fourth polishes. The first three magnify what is left of the basis's part.
TiledMatrix Basis::orthonormalize(Candidate candidate) {
  graph_.discard(candidate.scale);
  TiledMatrix q = std::move(candidate.columns);
  const TiledMatrix remainder = graph_.create_with_tiles({size() * width_, width_}, dtype_, {width_, width_});
  for (int step = 0; step < 4; ++step) {
    if (step % 2 == 1) subtract_projection(q, Op::none, [&](Index l) { return remainder(l, 0); });
    q = normalize(q, step == 0);
  }
  graph_.discard_all(remainder);
  return q;
}

void Basis::rotate(const TiledMatrix& s) {
  std::vector<TiledMatrix> rotated;
  rotated.reserve(s.tile_cols());
  for (Index c = 0; c < s.tile_cols(); ++c) rotated.push_back(create_block(s(0, c).view().cols));
  for (Index i = 0; i < last().tile_rows(); ++i) {
    for (Index l = 0; l < size(); ++l) {
      for (Index c = 0; c < s.tile_cols(); ++c)
        graph_.submit(Gemm{.beta = l == 0 ? 0.0 : 1.0}, blocks_[l](i, 0), s(l, c), rotated[c](i, 0));
      graph_.discard(blocks_[l](i, 0));
    }
  }
  blocks_ = std::move(rotated);
}

}  // namespace outcore
