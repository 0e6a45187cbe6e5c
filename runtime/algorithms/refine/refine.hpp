#pragma once

#include "algorithms/outlet.hpp"
#include "algorithms/refine/system.hpp"

namespace outcore {

/// The factors in low precision are no good for this system.
struct Unrefined : Error {
  Unrefined(const std::string& reason, Index done) : Error(ErrorKind::numerical, reason), iterations(done) {}

  Index iterations;
};

/// How many columns refinement takes at once. Its vectors get the bytes of some tiles, or the least that
/// works.
struct RefineShapes {
  RefineShapes(Shape b, DType dtype, Index tile);

  Index columns = 1;
  Index gmres_columns = 1;
  Bytes heap = 0;
};

struct Refined {
  TiledMatrix x;
  Index iterations = 0;  ///< substitutions, for the columns that took the most
};

/// A⁻¹ B, with each row's backward error at the rounding unit of B's type. Plain refinement goes on while it
/// gains a digit a step, and GMRES after that. Each iteration is a substitution and a product with A.
Refined refine(Graph& graph, ScaledSystem& system, TiledMatrix b, const Outlet& outlet);

}  // namespace outcore
