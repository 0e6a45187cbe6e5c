#include "linalg/common/probe_tasks.hpp"

#include "kernels/tile/random.hpp"
#include "kernels/tile/scalar.hpp"

namespace outcore {

void RandomProbes::operator()(Device& /*device*/, TileView z) const {
  const RandomField field(seed);
  std::array<double, 256> run{};
  dispatch(z.dtype, [&]<class T>(T) {
    for (Index j = 0; j < z.cols; ++j) {
      for (Index i = 0; i < z.rows; i += std::ssize(run)) {
        const std::span values(run.data(), std::min(std::ssize(run), z.rows - i));
        field.read_down(down + z.first_row + i, z.first_col + j, values);
        std::transform(values.begin(), values.end(), &z.at<T>(i, j),
                       [&](double u) { return scalar_cast<T>(scale * (u + std::copysign(1.0, u)) / 2); });
      }
    }
  });
}

double dominant_eigenvalue(TileView gram, double variance) {
  long double diagonal = 0;
  long double squares = 0;
  dispatch(gram.dtype, [&]<class T>(T) {
    for (Index j = 0; j < gram.cols; ++j) {
      diagonal += std::real(gram.at<T>(j, j));
      for (Index i = j + 1; i < gram.rows; ++i)
        squares += std::norm(scalar_cast<std::complex<long double>>(gram.at<T>(i, j)));
    }
  });
  if (!std::isfinite(diagonal + squares)) return INFINITY;
  return diagonal == 0 ? 0 : static_cast<double>(2 * squares / (gram.rows - 1) / diagonal / variance);
}

void AddToNorm::operator()(Device& /*device*/, TileView a, TileView norm) const {
  long double sum = 0;  // Its range holds the square of any double.
  dispatch(a.dtype, [&]<class T>(T) {
    for (Index j = 0; j < a.cols; ++j) {
      for (Index i = 0; i < a.rows; ++i) {
        const long double re = std::real(a.at<T>(i, j));
        const long double im = std::imag(a.at<T>(i, j));
        if (i != j || !skips_diagonal) sum += re * re + im * im;
      }
    }
  });
  auto& total = norm.at<double>(0, 0);
  total = std::isnan(sum) ? INFINITY : std::hypot(total, static_cast<double>(weight * std::sqrt(sum)));
}

}  // namespace outcore
