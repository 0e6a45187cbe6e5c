// Each reduction is the product of a lazy matrix with a vector of ones, in double precision.

#include <cmath>
#include <numeric>

#include "outcore/algebra.hpp"
#include "outcore/error.hpp"
#include "outcore/runtime.hpp"

namespace outcore {
namespace {

Matrix sums_of(Runtime& runtime, const Matrix& a, Axis axis, double weight, Call call) {
  const Shape shape = a.shape();
  const bool down = axis == Axis::down_columns;
  call.dtype = promote(call.dtype.value_or(a.dtype()), DType::f64);
  return runtime.gemm(a.is_vector() ? as_column(a) : as_matrix(a),
                      filled(weight, down ? shape.rows : shape.cols),
                      {.op_a = down ? Op::transpose : Op::none}, call);
}

/// The caller's destination is meant for the final result only.
Call for_a_step(const Call& call) {
  return {.verify = call.verify, .progress = call.progress, .stop = call.stop};
}

/// Returns the shorter of the row sums and the column sums, in long double so that their total cannot
/// overflow.
std::complex<long double> total_of(Runtime& runtime, const Matrix& a, const Call& call) {
  const Axis axis = a.shape().rows > a.shape().cols ? Axis::down_columns : Axis::along_rows;
  std::complex<long double> total;
  for (const Scalar part : runtime.to_vector<Scalar>(sums_of(runtime, a, axis, 1, for_a_step(call))))
    total += part;
  return total;
}

double largest_sum(Runtime& runtime, const Matrix& a, Axis axis, const Call& call) {
  const std::vector<double> sums =
      runtime.to_vector<double>(sums_of(runtime, absolute(a), axis, 1, for_a_step(call)));
  return sums.empty() ? 0 : std::ranges::max(sums);
}

/// Squares of doubles may leave the range at either end. A second pass then scales the entries.
double frobenius_norm(Runtime& runtime, const Matrix& a, const Call& call) {
  const auto with_scale = [&](double scale) {
    const Matrix sizes = absolute(a * filled(scale, 1));
    return static_cast<double>(std::sqrt(total_of(runtime, sizes * sizes, call).real()) / scale);
  };
  try {
    const double norm = with_scale(1);
    return norm > 0x1p-400 || !is_double_precision(a.dtype()) ? norm : with_scale(0x1p600);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input && error.kind() != ErrorKind::numerical) throw;
    return with_scale(0x1p-600);
  }
}

}  // namespace

Matrix Runtime::sum(const MatrixRef& a, Axis axis, const Call& call) {
  return sums_of(*this, as_matrix(a), axis, 1, call);
}

Matrix Runtime::mean(const MatrixRef& a, Axis axis, const Call& call) {
  const Matrix matrix = as_matrix(a);
  const Index count = axis == Axis::down_columns ? matrix.shape().rows : matrix.shape().cols;
  if (count == 0) throw InputError("there is no mean of no entries");
  return sums_of(*this, matrix, axis, 1 / static_cast<double>(count), call);
}

Scalar Runtime::sum(const MatrixRef& a, const Call& call) {
  return static_cast<Scalar>(total_of(*this, as_matrix(a), call));
}

Scalar Runtime::trace(const MatrixRef& a, const Call& call) {
  const Matrix matrix = as_matrix(a);
  if (matrix.is_vector()) throw InputError("only a matrix has a trace, and this is a vector");
  return sum(diag(matrix), call);
}

Scalar Runtime::vdot(const MatrixRef& a, const MatrixRef& b, const Call& call) {
  const auto as_dense = [](Matrix matrix) {
    return matrix.is_vector() ? as_column(matrix) : std::move(matrix);
  };
  const Matrix left = as_dense(conjugated(a));
  const Matrix right = as_dense(as_matrix(b));
  if (left.shape() != right.shape()) {
    const auto text = [](Shape shape) {
      return std::to_string(shape.rows) + " x " + std::to_string(shape.cols);
    };
    throw InputError("the shapes do not match for vdot: " + text(left.shape()) + " and " +
                     text(right.shape()));
  }
  return sum(left * right, call);
}

double Runtime::norm(const MatrixRef& a, Norm kind, const Call& call) {
  const Matrix matrix = as_matrix(a);
  if (kind == Norm::frobenius) return frobenius_norm(*this, matrix, call);
  if (kind == Norm::one || kind == Norm::infinity)
    return largest_sum(*this, matrix, kind == Norm::one ? Axis::down_columns : Axis::along_rows, call);
  const std::vector<double> values = to_vector<double>(singular_values(matrix, {}, for_a_step(call)));
  if (kind == Norm::nuclear || values.empty()) return std::accumulate(values.begin(), values.end(), 0.0);
  return values.front();
}

}  // namespace outcore
