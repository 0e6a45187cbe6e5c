#pragma once

#include "kernels/device.hpp"

// The host's side of the eigensolver's steps. Device documents those that it shares with a GPU.

namespace outcore::host {

void householder(TileView a, TileView r);
void factor_panels(const PanelBatch& job);
void chase(TileView band, SweepRange sweeps, TileView reflectors);
void chase_to_bidiagonal(TileView band, SweepRange sweeps, TileView left, TileView right);
void reflect(Index b, TileView v, TileView top, TileView bottom);
void bisect(TileView tridiagonal, Index first, DType precision, TileView values);
void expand(TileView table, Index row, Index col, TileView u);

// The remaining functions call LAPACK, and return its status.

int eigh(TileView a, bool with_vectors, TileView values, TileView work);

/// a = u diag(values) vh for a square a, which is destroyed. u and vh are empty if they are not wanted.
int svd(TileView a, TileView values, TileView u, TileView vh);

constexpr Index tridiagonal_workspace(Index n) { return n * n + 8 * n + 8; }

/// Divide and conquer (stedc), or the slower QR iteration (steqr).
enum class TridiagonalMethod : std::uint8_t { divide, iterate };
/// The eigenvectors of the real tridiagonal matrix (d, e); d gets the eigenvalues, and e is destroyed.
int tridiagonal_eigh(TridiagonalMethod method, double* d, double* e, TileView vectors, double* work);

}  // namespace outcore::host
