#include "tests/unit/dense.hpp"

#include <random>
#include <stdexcept>

#include "kernels/tile/scalar.hpp"

namespace outcore::test {
namespace {

Scalar round_to(DType dtype, Scalar value) {
  return dispatch(dtype, [&]<class T>(T) {
    const volatile RealOf<T> real =
        std::real(scalar_cast<T>(value));  // volatile, or GCC 12 drops the rounding
    const volatile RealOf<T> imaginary = std::imag(scalar_cast<T>(value));
    return Scalar(real, imaginary);
  });
}

Dense hermitian_from_lower(Dense a, DType dtype) {
  for (Index j = 0; j < a.cols; ++j) {
    a(j, j) = round_to(dtype, a(j, j).real());
    for (Index i = j + 1; i < a.rows; ++i) a(j, i) = std::conj(a(i, j) = round_to(dtype, a(i, j)));
  }
  return a;
}

}  // namespace

void Dense::copy_to(TileView view) const {
  dispatch(view.dtype, [&]<class T>(T) {
    for (Index j = 0; j < view.cols; ++j) {
      for (Index i = 0; i < view.rows; ++i)
        view.at<T>(i, j) = scalar_cast<T>((*this)(view.first_row + i, view.first_col + j));
    }
  });
}

void Dense::copy_from(TileView view) {
  dispatch(view.dtype, [&]<class T>(T) {
    for (Index j = 0; j < view.cols; ++j) {
      for (Index i = 0; i < view.rows; ++i)
        (*this)(view.first_row + i, view.first_col + j) = view.at<T>(i, j);
    }
  });
}

Dense identity(Index n) {
  Dense a(n, n);
  for (Index i = 0; i < n; ++i) a(i, i) = 1;
  return a;
}

Dense random_matrix(Shape shape, DType dtype, std::uint64_t seed) {
  std::mt19937_64 engine(seed);
  std::uniform_real_distribution<double> uniform(-1, 1);
  Dense a(shape.rows, shape.cols);
  for (Scalar& value : a.values) value = round_to(dtype, {uniform(engine), uniform(engine)});
  return a;
}

Dense random_hermitian(Index n, DType dtype, std::uint64_t seed) {
  return hermitian_from_lower(random_matrix({n, n}, dtype, seed), dtype);
}

Dense random_spd(Index n, DType dtype, std::uint64_t seed) {
  const Dense root = random_matrix({n, n}, dtype, seed);
  return hermitian_from_lower(root * apply(Op::adjoint, root) + 0.05 * static_cast<double>(n) * identity(n),
                              dtype);
}

Dense operator*(const Dense& a, const Dense& b) {
  if (a.cols != b.rows) throw std::logic_error("the shapes of a product differ");
  Dense c(a.rows, b.cols);
  for (Index j = 0; j < c.cols; ++j) {
    for (Index k = 0; k < a.cols; ++k) {
      for (Index i = 0; i < c.rows; ++i) c(i, j) += a(i, k) * b(k, j);
    }
  }
  return c;
}

Dense operator*(Scalar alpha, Dense a) {
  for (Scalar& value : a.values) value *= alpha;
  return a;
}

Dense operator+(Dense a, const Dense& b) {
  if (a.shape() != b.shape()) throw std::logic_error("the shapes of a sum differ");
  for (std::size_t i = 0; i < a.values.size(); ++i) a.values[i] += b.values[i];
  return a;
}

Dense operator-(const Dense& a, const Dense& b) { return a + -1.0 * b; }

Dense apply(Op op, const Dense& a) {
  if (op == Op::none) return a;
  Dense result(a.cols, a.rows);
  for (Index j = 0; j < a.cols; ++j) {
    for (Index i = 0; i < a.rows; ++i) result(j, i) = op == Op::adjoint ? std::conj(a(i, j)) : a(i, j);
  }
  return result;
}

Dense diagonal_matrix(const Dense& column) {
  Dense a(column.rows, column.rows);
  for (Index i = 0; i < a.rows; ++i) a(i, i) = column(i, 0);
  return a;
}

Dense lower_triangle(Dense a) {
  for (Index j = 0; j < a.cols; ++j) {
    for (Index i = 0; i < j; ++i) a(i, j) = 0;
  }
  return a;
}

Dense factor_of(Dense a) {
  for (Index k = 0; k < a.rows; ++k) {
    const double pivot = std::sqrt(a(k, k).real());
    a(k, k) = pivot;
    for (Index i = k + 1; i < a.rows; ++i) a(i, k) /= pivot;
    for (Index j = k + 1; j < a.rows; ++j) {
      for (Index i = j; i < a.rows; ++i) a(i, j) -= a(i, k) * std::conj(a(j, k));
    }
  }
  return lower_triangle(std::move(a));
}

double norm(const Dense& a) {
  double largest = 0;
  for (Index j = 0; j < a.cols; ++j) {
    double sum = 0;
    for (Index i = 0; i < a.rows; ++i) sum += std::abs(a(i, j));
    if (std::isnan(sum)) return sum;
    largest = std::max(largest, sum);
  }
  return largest;
}

double scaled(const Dense& error, double scale, Index n, DType dtype) {
  const double size = norm(error);
  return size == 0 ? 0 : size / (static_cast<double>(std::max<Index>(n, 1)) * epsilon_of(dtype) * scale);
}

}  // namespace outcore::test
