#pragma once

#include "algorithms/refine/system.hpp"

namespace outcore {

inline constexpr Index gmres_steps = 20;

/// D with Â D ≈ R: one cycle of flexible GMRES for each column, all in step, with the factors as the
/// preconditioner. A column stops once its residual has shrunk by its entry of `reductions`.
Columns gmres_cycle(ScaledSystem& system, Columns r, const std::vector<double>& reductions);

}  // namespace outcore
