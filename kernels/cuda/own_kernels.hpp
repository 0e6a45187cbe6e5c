#pragma once

#include <functional>

#include "kernels/device.hpp"
#include "kernels/portable/numbers.hpp"
#include "kernels/portable/residues.hpp"

// These are the steps of Device that no vendor library has.

namespace outcore::cuda::own {

struct Queue {
  void* stream = nullptr;
  std::byte* workspace = nullptr;
  void (*check)(int cuda_error) = nullptr;
};

void fill(Queue queue, double value, TileView a);
void copy(Queue queue, TileView from, TileView to);
void add(Queue queue, TileView from, TileView to);
void scale(Queue queue, TileView factors, TileView a);
void decode(Queue queue, const TwoBitColumns& codes, TileView a);
void evaluate(Queue queue, const TileEvaluation& job);
void export_tile(Queue queue, const TileExport& job);
/// sum ← the sum of the columns of `terms`, each of which holds a packed matrix of sum's shape.
void add_up(Queue queue, TileView terms, TileView sum);
void measure_columns(Queue queue, TileView a, Index height, TileView largest);

/// cuSOLVER's getrf multiplies by each pivot's reciprocal, which overflows if the pivot is subnormal. So each
/// column is first multiplied by a power of two, which is kept in `lifts`. That changes neither L nor the
/// choice of pivots, and the second call takes it out of U again.
void lift_columns(Queue queue, TileView a, float* lifts);
void undo_lift_in_u(Queue queue, TileView a, const float* lifts);
inline constexpr Index largest_trsm = 256;
void trsm(Queue queue, Side side, Op op, TileView l, TileView b, Part part);
void move_rows(Queue queue, const RowMove* moves, Index count, bool undo, TileView a);
void householder(Queue queue, TileView a, TileView r);
void factor_panels(Queue queue, const PanelBatch& job);
void chase(Queue queue, TileView band, SweepRange sweeps, TileView reflectors);
/// This is chase() for a band that is wider than widest_fast_band().
void chase_in_memory(Queue queue, TileView band, SweepRange sweeps, TileView reflectors);
void chase_to_bidiagonal(Queue queue, TileView band, SweepRange sweeps, TileView left, TileView right);
void reflect(Queue queue, Index b, TileView v, TileView top, TileView bottom);
/// reflect() on the tensor cores. False, with nothing done, if that is not for this problem or this GPU.
bool reflect_in_blocks(Queue queue, Index b, TileView v, TileView top, TileView bottom);
void bisect(Queue queue, TileView tridiagonal, Index first, DType precision, TileView values);
void expand(Queue queue, TileView table, Index row, Index col, TileView u);

// These are the steps of ResidueArithmetic.
void copy_to_panel(Queue queue, const PanelCopy& job);
struct PanelConversion {
  ResiduePanel panel;
  PanelFindings* findings;
};
void to_residues(Queue queue, const PanelConversion& job);
/// The INT32 sums may take that many bytes of the queue's workspace.
void multiply_residues(Queue queue, Bytes workspace, const ResidueProduct& job,
                       const std::function<void(const IntegerProducts&)>& multiply_integers);

/// c ← α (the product whose residues the sums have) + β c
struct JoinedBlock {
  const std::int32_t* sums;
  Shape padded;  ///< Each plane of the sums has this shape.
  const int* row_exponents;
  const int* col_exponents;
  portable::Complex<double> alpha;
  portable::Complex<double> beta;
  TileView c;
  Index rows_above;  ///< Entry (j − rows_above, j) is on a Hermitian diagonal. A general block has none.
};
void from_residues(Queue queue, const JoinedBlock& job);

}  // namespace outcore::cuda::own
