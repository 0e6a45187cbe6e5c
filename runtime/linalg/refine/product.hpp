#pragma once

#include "graph/graph.hpp"
#include "io/input.hpp"
#include "kernels/tile/conversion.hpp"

namespace outcore {

/// Returns R A C X for vectors X and the diagonal scales R and C. With `adds_row_sums` the result has one
/// more column, for the sums of the magnitudes in the rows of R A C.
///
/// No part of A is kept. A GPU multiplies an A whose tiles it can make, such as a kernel matrix or a tensor.
/// The cores multiply any other sooner than the link could carry it.
TiledMatrix multiply_unstored(Graph& graph, const std::shared_ptr<const Input>& a,
                              const std::shared_ptr<const Scales>& scales, const TiledMatrix& x,
                              bool adds_row_sums);

}  // namespace outcore
