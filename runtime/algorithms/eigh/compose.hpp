#pragma once

#include "algorithms/outlet.hpp"

namespace outcore {

/// The Hermitian V diag(d) Vᴴ for a real column d. n³ flops.
TiledMatrix compose(Graph& graph, const TiledMatrix& v, const TiledMatrix& d, bool keep_vectors,
                    const Outlet& outlet);

}  // namespace outcore
