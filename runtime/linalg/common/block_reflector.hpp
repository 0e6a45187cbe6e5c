#pragma once

#include "kernels/device.hpp"

// A product of reflectors is H₀ H₁ ⋯ = I − V T Vᴴ, where l = T⁻ᴴ is the lower triangle of Vᴴ V with ones on
// its diagonal.

namespace outcore {

void form_gram(Device& device, TileView v, TileView l);

/// a = H₀ H₁ ⋯ r for a.rows ≥ a.cols, and a ← V. r must start as zero.
void factor_block(Device& device, TileView a, TileView r, TileView l);

/// c ← op(H₀ H₁ ⋯) c. `work` is v.cols × c.cols.
void reflect_block(Blas& device, Op op, TileView v, TileView l, TileView c, TileView work);

}  // namespace outcore
