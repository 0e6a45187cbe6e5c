// Gaussian-process regression on a kernel matrix that never exists whole.

#include <cmath>
#include <iostream>
#include <outcore/outcore.hpp>
#include <vector>

using outcore::Index;
using outcore::Matrix;

namespace {

/// K(i, j) = exp(−(aᵢ − bⱼ)² / 2)
Matrix kernel(const std::vector<double>& a, const std::vector<double>& b) {
  return Matrix::from_callback<double>(
      {.shape = {std::ssize(a), std::ssize(b)}, .is_hermitian = &a == &b},
      [&](const outcore::Region<double>& block) {
        block.fill([&](Index i, Index j) { return std::exp(-0.5 * (a[i] - b[j]) * (a[i] - b[j])); });
      });
}

}  // namespace

int main() try {
  const Index n = 2000;
  std::vector<double> x(n);
  std::vector<double> y(n);
  for (Index i = 0; i < n; ++i) {
    x[i] = 10 * static_cast<double>(i) / n;
    y[i] = std::sin(x[i]);
  }
  const std::vector<double> queries{1, 2.5, 7};

  outcore::Runtime runtime({.host_memory = 16 << 20});  // half of K's size
  outcore::CholeskyFactor factor = runtime.cholesky(kernel(x, x), {.jitter = 1e-4});
  const Matrix weights = factor.solve(outcore::View::vector(y.data(), n));
  const auto mean = runtime.to_vector<double>(runtime.gemm(kernel(queries, x), weights));

  std::cout << "log det K = " << factor.logdet() << '\n';
  for (std::size_t i = 0; i < queries.size(); ++i)
    std::cout << "f(" << queries[i] << ") = " << mean[i] << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
