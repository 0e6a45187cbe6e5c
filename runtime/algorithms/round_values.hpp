#pragma once

#include "algorithms/outlet.hpp"
#include "kernels/spectral/values.hpp"

namespace outcore {

/// A column in the plan's tiles and of `dtype`, from one f64 tile.
inline TiledMatrix round_values(Graph& graph, Tile values, DType dtype, const Outlet& outlet = {}) {
  TiledMatrix rounded = graph.create(values.matrix->shape, real_type_of(dtype));
  graph.for_each_tile(rounded, [&](Tile tile) {
    graph.submit(RoundValues{}, values, tile);
    outlet.deliver(graph, tile);
  });
  return rounded;
}

}  // namespace outcore
