#pragma once

#include "outcore/options.hpp"

// Matrices as values. Each function here is lazy: it checks the shapes, and returns a matrix whose entries
// are computed, tile by tile, by the operation that reads them. The rules are NumPy's, so * is entry by
// entry, and beside a matrix a vector is a row. The result keeps its operands alive, except for the memory
// behind a View.

namespace outcore {

/// The indices first, first + step, and so on. Without a count they go on to the matrix's edge.
struct Indices {
  Index first = 0;
  std::optional<Index> count{};
  Index step = 1;
};

OUTCORE_API Matrix as_matrix(const MatrixRef& a);
/// Every entry is `value`. With no columns given, it is a vector.
OUTCORE_API Matrix filled(Scalar value, Index rows, std::optional<Index> cols = std::nullopt,
                          DType dtype = DType::f64);

/// A slice of a vector is a vector.
OUTCORE_API Matrix slice(const MatrixRef& a, Indices rows, Indices cols = {});
/// These two return vectors.
OUTCORE_API Matrix row_of(const MatrixRef& a, Index row);
OUTCORE_API Matrix column_of(const MatrixRef& a, Index col);
/// Returns a vector as a matrix of one column.
OUTCORE_API Matrix as_column(const MatrixRef& vector);

OUTCORE_API Matrix transpose(const MatrixRef& a);
OUTCORE_API Matrix adjoint(const MatrixRef& a);
OUTCORE_API Matrix conjugated(const MatrixRef& a);
OUTCORE_API Matrix absolute(const MatrixRef& a);
/// Returns the diagonal matrix of a vector, or the diagonal of a matrix.
OUTCORE_API Matrix diag(const MatrixRef& a);

/// Entry (i, j) is a function of the distance from row i of x to row j of x, or of y.
OUTCORE_API Matrix kernel_matrix(const MatrixRef& x, const KernelOptions& options = {});
OUTCORE_API Matrix kernel_matrix(const MatrixRef& x, const MatrixRef& y, const KernelOptions& options);

OUTCORE_API Matrix operator+(const Matrix& a, const Matrix& b);
OUTCORE_API Matrix operator-(const Matrix& a, const Matrix& b);
OUTCORE_API Matrix operator*(const Matrix& a, const Matrix& b);
OUTCORE_API Matrix operator/(const Matrix& a, const Matrix& b);

/// Returns a number as a matrix that broadcasts to any shape, and that leaves the precision to the other
/// operand.
OUTCORE_API Matrix number(Scalar value);

inline Matrix operator+(const Matrix& a, Scalar b) { return a + number(b); }
inline Matrix operator-(const Matrix& a, Scalar b) { return a - number(b); }
inline Matrix operator*(const Matrix& a, Scalar b) { return a * number(b); }
inline Matrix operator/(const Matrix& a, Scalar b) { return a / number(b); }
inline Matrix operator+(Scalar a, const Matrix& b) { return number(a) + b; }
inline Matrix operator-(Scalar a, const Matrix& b) { return number(a) - b; }
inline Matrix operator*(Scalar a, const Matrix& b) { return number(a) * b; }
inline Matrix operator/(Scalar a, const Matrix& b) { return number(a) / b; }
inline Matrix operator-(const Matrix& a) { return -1 * a; }

}  // namespace outcore
