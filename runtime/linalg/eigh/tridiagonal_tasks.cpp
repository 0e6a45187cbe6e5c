#include "linalg/eigh/tridiagonal_tasks.hpp"

#include "kernels/host/spectral.hpp"
#include "kernels/portable/merge_table.hpp"
#include "kernels/portable/sturm.hpp"
#include "kernels/tile/scalar.hpp"
#include "support/fail.hpp"

namespace outcore {

using portable::MergeTable;
using portable::Tridiagonal;

Shape tridiagonal_shape(Index n) { return {n, Tridiagonal::columns}; }

Shape node_shape(Index order) { return {order, MergeTable::columns}; }

Index leaf_workspace_for(Index order) { return order * (order + 1) + host::tridiagonal_workspace(order); }

// φᵢ = φᵢ₋₁ e / |e| for the subdiagonal entry e between them
void MakeReal::operator()(Device& /*device*/, TileView two_rows, TileView tridiagonal) const {
  const auto t = portable::block_of<double>(tridiagonal);
  const auto stored = [&](Index row, Index col) {
    return dispatch(two_rows.dtype,
                    [&]<class T>(T) { return scalar_cast<Scalar>(two_rows.at<T>(row, col)); });
  };
  const auto entry = [&](Index row, Index col) {
    if (t.rows == two_rows.cols) return stored(row, col);
    if (row == 0) return Scalar{};
    return col % 2 == 0 ? std::conj(stored(0, col / 2)) : stored(1, col / 2);
  };
  Scalar phase = 1;
  for (Index i = 0; i < t.rows; ++i) {
    const Scalar coupling = i == 0 ? 0 : entry(1, i - 1);
    if (!is_finite(coupling) || !is_finite(entry(0, i))) {
      fail(ErrorKind::internal,
           "the reduction of a finite matrix gave NaN or Inf. `outcore doctor` checks the libraries");
    }
    const double modulus = std::abs(coupling) < 1e-140 ? 0 : std::abs(coupling);
    if (modulus > 0) phase = phase * coupling / std::abs(phase * coupling);
    t(i, Tridiagonal::diagonal) = entry(0, i).real();
    t(i, Tridiagonal::coupling) = modulus;
    t(i, Tridiagonal::coupling_squared) = modulus * modulus;
    t(i, Tridiagonal::phase_re) = phase.real();
    t(i, Tridiagonal::phase_im) = phase.imag();
  }
}

void SolveLeaf::operator()(Device& device, TileView tridiagonal, TileView work, TileView node,
                           TileView vectors) const {
  const auto t = portable::block_of<double>(tridiagonal);
  const Index m = node.rows;
  const TileView q = TileView::packed(work.data, DType::f64, {m, m});
  double* const d = &node.at<double>(0, MergeTable::value);
  double* const e = work.as<double>() + m * m;
  const auto converges = [&](host::TridiagonalMethod method) {
    std::copy_n(&t(first, Tridiagonal::diagonal), m, d);
    std::copy_n(&t(first, Tridiagonal::coupling) + 1, m - 1, e);
    d[0] -= t(first, Tridiagonal::coupling);
    if (first + m < t.rows) d[m - 1] -= t(first + m, Tridiagonal::coupling);
    return host::tridiagonal_eigh(method, d, e, q, e + m) == 0;
  };
  if (!converges(host::TridiagonalMethod::divide) && !converges(host::TridiagonalMethod::iterate)) {
    fail(ErrorKind::internal,
         "neither LAPACK's stedc nor its steqr converged on a finite tridiagonal matrix. `outcore doctor` "
         "checks the libraries");
  }

  device.fill(0, vectors);
  dispatch(vectors.dtype, [&]<class T>(T) {
    for (Index j = 0; j < m; ++j) {
      node.at<double>(j, MergeTable::top) = q.at<double>(0, j);
      node.at<double>(j, MergeTable::bottom) = q.at<double>(m - 1, j);
      for (Index i = 0; i < m; ++i) {
        const Scalar phase{t(first + i, Tridiagonal::phase_re), t(first + i, Tridiagonal::phase_im)};
        vectors.at<T>(parts_rows ? i % 2 * (vectors.rows / 2) + i / 2 : i, j) =
            scalar_cast<T>(phase * q.at<double>(i, j));
      }
    }
  });
}

}  // namespace outcore
