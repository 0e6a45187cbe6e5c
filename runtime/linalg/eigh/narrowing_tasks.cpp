#include "linalg/eigh/narrowing_tasks.hpp"

#include "support/sizes.hpp"

namespace outcore {
namespace {

TileView as_matrix(TileView band) {
  return {band.block(band.rows / 3, 0, {}).data, band.dtype, band.cols, band.cols, band.ld - 1};
}

/// Each step of a batch has such a slot in the work tile. Its reflectors are Q = I − V T Vᴴ, and Y = V T.
///     V X V Y      These have B rows,
///     T M I        and these have b.
struct Slots {
  [[nodiscard]] Batch tall(Index first, Index count) const {
    return all.block(0, first * b, {wide, count * b});
  }
  [[nodiscard]] Batch square(Index index) const { return all.block(wide, index * b, {b, b}); }
  [[nodiscard]] Batch v() const { return tall(0, 1); }
  [[nodiscard]] Batch x() const { return tall(1, 1); }
  [[nodiscard]] Batch y() const { return tall(3, 1); }
  [[nodiscard]] Slots members(Range range) const { return {all.members(range), wide, b}; }

  Batch all;
  Index wide;
  Index b;
};

class Narrowing {
 public:
  Narrowing(const NarrowBand& task, Device& device, TileView band, TileView work)
      : task_(task),
        device_(device),
        a_(as_matrix(band)),
        wide_(band.rows / 3),
        slots_{{work, 4 * b_ * work.ld, work.cols / (4 * b_), threads_}, wide_, b_} {}

  /// In round t, the sweep of index s does its step of depth t − 2s.
  void run(TileView left, TileView right) const {
    device_.fill(0, identity_);
    device_.fill(1, identity_.diagonals(1));
    const Index n = a_.rows - wide_;
    const Index start = std::max(task_.columns.first, b_);
    const Index sweeps = ceil_div(task_.columns.end - start, b_);
    for (Index round = 0; round < 2 * sweeps + n / wide_; ++round) {
      const Index newest = std::min(round / 2, sweeps - 1);
      Steps steps{start + newest * b_, round - 2 * newest};
      const Index row = steps.column + steps.depth * wide_;
      if (newest < 0 || row >= n) continue;
      const Index count = std::min(newest + 1, ceil_div(n - row, distance_));
      steps.diagonal = {a_.block(row, row, {wide_, wide_}), distance_ * (a_.ld + 1), count, threads_};
      take(steps, left, right);
    }
  }

 private:
  struct Steps {
    Index column;  ///< The first step belongs to the sweep at this column,
    Index depth;   ///< which has done this many before it.
    Batch diagonal{};
  };

  void take(const Steps& steps, TileView left, TileView right) const {
    const Index count = steps.diagonal.count;
    const Index depth = steps.depth;
    const Slots q = slots_.members(Range{0, count}.shifted(depth / 2));
    // A sweep's first step has no bulge, and its panel lies beside its diagonal block.
    const Range chasing{depth == 0 ? 1 : 0, count};
    const Batch bulges = steps.diagonal.block(0, -wide_, {wide_, wide_});
    if (chasing.size() > 0)
      reflect_columns(slots_.members(chasing.shifted((depth + 1) / 2 - 1)), bulges.members(chasing));
    factor(Op::none, bulges, depth == 0 ? (wide_ - b_) * a_.ld : 0, q);
    keep(q, steps, left);
    if (chasing.size() > 0)
      reflect_rows(q.members(chasing), bulges.members(chasing).block(0, b_, {wide_, wide_ - b_}));

    if (task_.is_hermitian) return reflect_both_sides(q, steps.diagonal);
    reflect_rows(q, steps.diagonal);
    factor(Op::adjoint, steps.diagonal, 0, q);
    keep(q, steps, right);
    reflect_columns(q, steps.diagonal.block(b_, 0, {wide_ - b_, wide_}));
  }

  /// Factors the first b columns of each op(block).
  void factor(Op op, Batch blocks, Index first_shift, const Slots& q) const {
    device_.factor_panels({op, blocks.block(0, 0, apply(op, {wide_, b_})), first_shift, q.v(), q.square(0)});
    device_.gemm_batch(Op::none, Op::none, 1, q.v(), q.square(0), 0, q.y());
  }

  void keep(const Slots& q, const Steps& steps, TileView kept) const {
    for (Index i = 0; i < q.all.count && !kept.empty(); ++i) {
      device_.copy(q.v()[i], kept.block((steps.depth + 2 * i) * wide_,
                                        steps.column - i * b_ - task_.columns.first, {wide_, b_}));
    }
  }

  /// Sets C ← C Q = C − (C Y) Vᴴ.
  void reflect_columns(const Slots& q, Batch c) const {
    const Batch x = q.x().block(0, 0, {c.first.rows, b_});
    device_.gemm_batch(Op::none, Op::none, 1, c, q.y(), 0, x);
    device_.gemm_batch(Op::none, Op::adjoint, -1, x, q.v(), 1, c);
  }

  /// Sets C ← Qᴴ C = C − V (Cᴴ Y)ᴴ.
  void reflect_rows(const Slots& q, Batch c) const {
    const Batch x = q.x().block(0, 0, {c.first.cols, b_});
    device_.gemm_batch(Op::adjoint, Op::none, 1, c, q.y(), 0, x);
    device_.gemm_batch(Op::none, Op::adjoint, -1, q.v(), x, 1, c);
  }

  /// Sets D ← Qᴴ D Q, as in linalg/eigh/band_tasks.hpp. The sweep before has left only the lower triangle of
  /// D's last b rows. A product with the identity mirrors or copies exactly.
  void reflect_both_sides(const Slots& q, Batch d) const {
    const Batch identity{identity_, 0, d.count};
    const Index kept = wide_ - b_;
    device_.gemm_batch(Op::adjoint, Op::none, 1, d.block(kept, 0, {b_, kept}), identity, 0,
                       d.block(0, kept, {kept, b_}));
    device_.gemm_batch(Op::none, Op::none, 1, q.v(), identity, 0, q.tall(2, 1));
    device_.gemm_batch(Op::none, Op::none, 1, d, q.y(), 0, q.x());
    device_.gemm_batch(Op::adjoint, Op::none, 1, q.y(), q.x(), 0, q.square(1));
    device_.gemm_batch(Op::none, Op::none, -0.5, q.v(), q.square(1), 1, q.x());
    device_.gemm_batch(Op::none, Op::adjoint, -1, q.tall(0, 2), q.tall(1, 2), 1, d);
  }

  const NarrowBand& task_;
  Device& device_;
  TileView a_;
  Index b_ = task_.b;
  Index wide_;
  Index distance_ = 2 * wide_ - b_;  // The steps of a batch are this many rows apart.
  int threads_ = NarrowBand::is_worth_threads(wide_, b_) ? task_.threads : 1;
  Slots slots_;
  TileView identity_ = slots_.square(2).first;
};

}  // namespace

void PlaceBlock::operator()(Device& device, TileView block, TileView band) const {
  const Shape shape{block.rows, std::min(block.cols, band.cols - block.first_col)};
  device.copy(block.block(0, 0, shape), as_matrix(band).block(block.first_row, block.first_col, shape));
}

void NarrowBand::operator()(Device& device, TileView band, TileView work, TileView left,
                            TileView right) const {
  device.fill(0, left);
  device.fill(0, right);
  Narrowing(*this, device, band, work).run(left, right);
}

void FormParallelogram::operator()(Device& device, TileView swept, TileView v) const {
  const Shape shape{v.rows - v.cols, b};
  device.fill(0, v);
  for (Index j = 0; j < v.cols; j += b) device.copy(swept.block(row, col + j, shape), v.block(j, j, shape));
}

}  // namespace outcore
