#include "linalg/eigh/secular.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "kernels/tile/vectorized.hpp"

namespace outcore {
namespace {

using Root = SecularEquation::Root;

constexpr double epsilon = epsilon_of(DType::f64);
constexpr int interpolations = 40;
constexpr int bisections = 64;

/// Holds the sum of some terms of the secular function f, and its derivative.
struct Terms {
  double sum = 0;
  double slope = 0;
};

OUTCORE_VECTORIZED Terms add_terms(const double* poles, const double* z_squared, Index count, Root at) {
  double sum = 0;
  double slope = 0;
#pragma omp simd reduction(+ : sum, slope)
  for (Index i = 0; i < count; ++i) {
    const double inverse = 1 / ((poles[i] - at.origin) - at.offset);
    sum += z_squared[i] * inverse;
    slope += z_squared[i] * inverse * inverse;
  }
  return {sum, slope};
}

/// Returns Π (λⱼ − pole) / (poleⱼ − pole). The roots interlace the poles, so no partial product overflows.
OUTCORE_VECTORIZED double multiply_ratios(const double* poles, const Root* roots, Index count, double pole) {
  double product = 1;
#pragma omp simd reduction(* : product)
  for (Index j = 0; j < count; ++j)
    product *= ((roots[j].origin - pole) + roots[j].offset) / (poles[j] - pole);
  return product;
}

/// Shifts f to its nearest pole, the origin. Then x is the distance towards the root, and f is negated if
/// that is to the left, so that it rises from −∞ at x = 0.
struct View {
  Terms near;  ///< These terms are of the origin's pole and those behind it.
  Terms far;
  double f = 0;

  View(Terms left, Terms right, double direction)
      : near(direction > 0 ? left : right),
        far(direction > 0 ? right : left),
        f(direction * (1 + left.sum + right.sum)) {}

  /// Returns the root of c − s/x + S/(gap − x), fitted to f's value and slope at x. s takes `near_slope`.
  [[nodiscard]] double interpolate(double x, double gap, double near_slope) const {
    const double far_slope = std::max(near.slope + far.slope - near_slope, 0.0);
    const double s = near_slope * x * x;
    const double big_s = far_slope * (gap - x) * (gap - x);
    const double c = f + near_slope * x - far_slope * (gap - x);
    const double linear = c * gap + s + big_s;
    const double root = std::sqrt((linear - 2 * s) * (linear - 2 * s) + 4 * s * big_s);
    return linear > 0 ? 2 * s * gap / (linear + root) : (linear - root) / (2 * c);
  }
};

/// Returns the double that halves the count of doubles between two non-negative ones.
double middle(double low, double high) {
  return std::bit_cast<double>(
      std::midpoint(std::bit_cast<std::uint64_t>(low), std::bit_cast<std::uint64_t>(high)));
}

}  // namespace

// This interpolates with two poles inside a bracket. As in Li's method, the origin's model weight comes
// either from the slope of its side or from its own z², and the choice changes whenever a step gains little.
Root SecularEquation::root(Index j) const {
  const Index count = std::ssize(poles);
  const bool is_last = j == count - 1;
  // The last root is within ‖z‖² of its pole; a pole without weight stands in for its right neighbour.
  const double gap = is_last ? 4 * std::reduce(z_squared.begin(), z_squared.end()) : poles[j + 1] - poles[j];
  Index origin = j;
  double direction = 1;
  double x = gap / 2;
  Terms left;
  Terms right;
  const auto evaluate = [&] {
    const Root at{poles[origin], direction * x};
    left = add_terms(poles.data(), z_squared.data(), j + 1, at);
    right = add_terms(poles.data() + j + 1, z_squared.data() + j + 1, count - j - 1, at);
  };
  evaluate();
  if (!is_last && View(left, right, 1).f < 0) {
    origin = j + 1;
    direction = -1;
  }

  const double noise = (2 + std::sqrt(static_cast<double>(count)) / 8) * epsilon;
  double low = 0;
  double high = x;
  double last_f = 0;
  bool uses_own_weight = true;
  for (int step = 0; step < interpolations + bisections; ++step) {
    const View view(left, right, direction);
    if (std::abs(view.f) <= noise * (1 + right.sum - left.sum)) break;
    (view.f < 0 ? low : high) = x;
    if (step == 1 || (view.f * last_f > 0 && std::abs(view.f) > std::abs(last_f) / 10)) {
      uses_own_weight = !uses_own_weight;
    }
    last_f = view.f;

    double next = view.interpolate(x, gap, uses_own_weight ? z_squared[origin] / x / x : view.near.slope);
    if (step >= interpolations || !(low < next && next < high)) next = middle(low, high);
    if (next == low || next == high) break;
    x = next;
    evaluate();
  }
  return {poles[origin], direction * x};
}

double SecularEquation::exact_weight(Index i, std::span<const Root> roots) const {
  const Index after = std::ssize(poles) - i - 1;
  return std::sqrt(((roots[i].origin - poles[i]) + roots[i].offset) *
                   multiply_ratios(poles.data(), roots.data(), i, poles[i]) *
                   multiply_ratios(poles.data() + i + 1, roots.data() + i + 1, after, poles[i]));
}

}  // namespace outcore
