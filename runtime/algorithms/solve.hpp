#pragma once

#include "algorithms/outlet.hpp"

namespace outcore {

/// X with L Lᴴ X = B, in B's tiles. 2n² flops for each column of B.
TiledMatrix solve_with_factor(Graph& graph, TiledMatrix l, TiledMatrix b, const Outlet& outlet = {});

}  // namespace outcore
