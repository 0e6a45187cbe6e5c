#pragma once

#include <cstdint>
#include <vector>

#include "kernels/device.hpp"

namespace outcore::test {

/// A small complex double matrix with schoolbook arithmetic: the reference that shares no code with the
/// product.
struct Dense {
  Dense() = default;
  Dense(Index row_count, Index col_count) : rows(row_count), cols(col_count), values(row_count * col_count) {}

  Scalar& operator()(Index i, Index j) { return values[i + j * rows]; }
  Scalar operator()(Index i, Index j) const { return values[i + j * rows]; }

  [[nodiscard]] Shape shape() const { return {rows, cols}; }
  /// Copies between this matrix and the block that `view` names.
  void copy_to(TileView view) const;
  void copy_from(TileView view);

  Index rows = 0;
  Index cols = 0;
  std::vector<Scalar> values;
};

Dense identity(Index n);
/// Entries that `dtype` holds exactly.
Dense random_matrix(Shape shape, DType dtype, std::uint64_t seed);
Dense random_hermitian(Index n, DType dtype, std::uint64_t seed);
/// Its off-diagonal entries matter: the condition number is about 30.
Dense random_spd(Index n, DType dtype, std::uint64_t seed);

Dense operator*(const Dense& a, const Dense& b);
Dense operator*(Scalar alpha, Dense a);
Dense operator+(Dense a, const Dense& b);
Dense operator-(const Dense& a, const Dense& b);
Dense apply(Op op, const Dense& a);
/// The diagonal matrix of a column.
Dense diagonal_matrix(const Dense& column);
Dense lower_triangle(Dense a);
/// The lower factor, by the textbook's loops.
Dense factor_of(Dense a);

/// The 1-norm; NaN if any entry is.
double norm(const Dense& a);

/// ‖error‖ / (n ε scale). Compare it with EXPECT_LT, which fails on NaN.
double scaled(const Dense& error, double scale, Index n, DType dtype);

inline constexpr double limit = 30;

}  // namespace outcore::test
