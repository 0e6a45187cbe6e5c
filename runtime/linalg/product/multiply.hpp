#pragma once

#include "kernels/arithmetic.hpp"
#include "linalg/common/outlet.hpp"

namespace outcore {

/// α op(A) op(B) + β C for general matrices, in C's tiles. With β = 0, C is not read. 2mnk flops.
TiledMatrix multiply(Graph& graph, Gemm form, TiledMatrix a, TiledMatrix b, TiledMatrix c,
                     const Outlet& outlet = {});

/// The Hermitian op(X) op(X)ᴴ for op none or adjoint. n²k flops.
TiledMatrix gram(Graph& graph, Op op, TiledMatrix x, const Outlet& outlet = {});

}  // namespace outcore
