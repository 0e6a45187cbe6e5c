#pragma once

#include "linalg/eigh/reflectors.hpp"

namespace outcore {

/// Creates a matrix whose tiles have the first band's width, to hold that band. A Hermitian band's diagonal
/// tiles hold both triangles, and any other band's are lower triangular.
///     D            The tiles below them are upper triangular.
///     R D          No other tile is used.
///       R D
TiledMatrix create_block_band(Graph& graph, const EighSizes& sizes);

struct NarrowedBand {
  Tile tile;  ///< It has the form that Device::chase, or chase_to_bidiagonal, takes.
  NarrowingReflectors left;
  NarrowingReflectors right;  ///< A Hermitian band has none of these.
};

/// Consumes a band of EighSizes::first_band(), and gives one of EighSizes::band. From a wide band of width B,
/// that is a step of successive band reduction (Bischof, Lang and Sun), in 7n²B flops, or 8n²B if it is not
/// Hermitian.
NarrowedBand narrow(Graph& graph, const TiledMatrix& blocks, const EighSizes& sizes);

}  // namespace outcore
