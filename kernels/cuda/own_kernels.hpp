#pragma once

#include "kernels/device.hpp"

// The steps of Device that no vendor library has.

namespace outcore::cuda::own {

struct Queue {
  void* stream = nullptr;
  std::byte* workspace = nullptr;
  void (*check)(int cuda_error) = nullptr;
};

void fill(Queue queue, double value, TileView a);
void copy(Queue queue, TileView from, TileView to);
inline constexpr Index largest_trsm = 256;
void trsm(Queue queue, Side side, Op op, TileView l, TileView b, Part part);
void move_rows(Queue queue, const RowMove* moves, Index count, bool undo, TileView a);
void householder(Queue queue, TileView a, TileView r);
void chase(Queue queue, TileView band, Sweeps sweeps, TileView reflectors);
void reflect(Queue queue, Index b, TileView v, TileView top, TileView bottom);
/// reflect() on the tensor cores. False, with nothing done, if that is not for this problem or this GPU.
bool reflect_in_blocks(Queue queue, Index b, TileView v, TileView top, TileView bottom);
void bisect(Queue queue, TileView tridiagonal, Index first, DType precision, TileView values);
void expand(Queue queue, TileView table, Index row, Index col, TileView u);

}  // namespace outcore::cuda::own
