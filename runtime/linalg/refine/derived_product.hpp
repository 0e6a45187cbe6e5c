#pragma once

#include "graph/graph.hpp"
#include "io/input.hpp"
#include "linalg/refine/columns.hpp"

namespace outcore {

/// Tells whether a GPU can make A's tiles without the link, as it does those of a kernel matrix or a tensor.
/// The cores multiply any other A sooner than the link could carry it.
bool gpu_makes_tiles(const Input& a, const SizingBasis& sizing);

/// Sets y ← A x on the GPU, and waits for that. Each tile of A is made, used once and dropped. If there are
/// weights, y has one more column, for Σⱼ |A(i, j)| weights(j).
void multiply_derived(Graph& graph, const std::shared_ptr<const Input>& a, const Columns& x,
                      const std::vector<double>& weights, Columns& y);

}  // namespace outcore
