#pragma once

#include "kernels/arithmetic.hpp"
#include "linalg/common/outlet.hpp"

namespace outcore {

/// α op(A) op(B) + β C for general matrices, in C's tiles. With β = 0, C is not read. 2mnk flops.
TiledMatrix multiply(Graph& graph, Gemm form, TiledMatrix a, TiledMatrix b, TiledMatrix c,
                     const Outlet& outlet = {});

/// Does the same for a Hermitian A and a B of one tile column, as BLAS's hemm does. It reads each tile of A's
/// lower triangle once, and needs the whole of those on the diagonal.
TiledMatrix multiply_hermitian(Graph& graph, Gemm form, TiledMatrix a, TiledMatrix b, TiledMatrix c,
                               const Outlet& outlet);

/// α op(X) op(X)ᴴ + β G for op none or adjoint, in the tiles of the Hermitian G. n²k flops.
TiledMatrix gram(Graph& graph, Herk form, TiledMatrix x, TiledMatrix g, const Outlet& outlet = {});

}  // namespace outcore
