#pragma once

#include "graph/workload.hpp"
#include "linalg/common/figures.hpp"
#include "linalg/common/outlet.hpp"
#include "linalg/refine/system.hpp"

namespace outcore {

/// How many columns refinement takes at once. Its vectors get the bytes of some tiles, or the least that
/// works.
struct RefineSizes {
  RefineSizes(Shape b, DType dtype, Index tile);

  Index columns = 1;
  Index gmres_columns = 1;
  MemoryDemand demand;
};

struct Refined {
  TiledMatrix x;
  Index iterations = 0;  ///< The columns that needed the most substitutions took this many.
};

/// A⁻¹ B, with each row's backward error at the rounding unit of B's type. Plain refinement goes on while it
/// gains a digit a step, and GMRES after that. Each iteration is a substitution and a product with A.
Refined refine(Graph& graph, ScaledSystem& system, TiledMatrix b, const Outlet& outlet);

}  // namespace outcore
