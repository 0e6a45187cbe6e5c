#include "linalg/refine/system.hpp"

#include <cmath>

namespace outcore {
namespace {

/// Sets x ← x / ‖x‖, unless it is zero, and returns ‖x‖.
double normalize(TileView x) {
  const double largest = largest_of(x);
  if (!(largest >= std::numeric_limits<double>::min())) return 0;
  combine(0, x, 1 / largest, x);
  const double length = std::sqrt(dot(x, x).real());
  combine(0, x, 1 / length, x);
  return largest * length;
}

/// Minimizes ‖e₁ − H c‖ for a Hessenberg H that grows a column at a time. Rotations keep H triangular.
class SmallProblem {
 public:
  [[nodiscard]] double residual() const { return std::abs(right_.back()); }

  /// Returns false, and changes nothing, if the column would make H singular.
  bool add(std::vector<Scalar> h) {
    for (std::size_t i = 0; i < rotations_.size(); ++i) rotate(rotations_[i], h[i], h[i + 1]);
    const std::size_t last = rotations_.size();
    const double length = std::hypot(std::abs(h[last]), std::abs(h[last + 1]));
    if (!(length > 0)) return false;
    rotations_.emplace_back(h[last] / length, h[last + 1] / length);
    h[last] = length;
    right_.emplace_back();
    rotate(rotations_.back(), right_[last], right_[last + 1]);
    triangle_.push_back(std::move(h));
    return true;
  }

  [[nodiscard]] std::vector<Scalar> solution() const {
    std::vector<Scalar> c(right_.begin(), right_.end() - 1);
    for (Index j = std::ssize(c) - 1; j >= 0; --j) {
      c[j] /= triangle_[j][j];
      for (Index i = 0; i < j; ++i) c[i] -= triangle_[j][i] * c[j];
    }
    return c;
  }

 private:
  using Rotation = std::pair<Scalar, Scalar>;

  static void rotate(Rotation by, Scalar& x, Scalar& y) {
    std::tie(x, y) =
        std::pair{std::conj(by.first) * x + std::conj(by.second) * y, by.first * y - by.second * x};
  }

  std::vector<Rotation> rotations_;
  std::vector<std::vector<Scalar>> triangle_;
  std::vector<Scalar> right_{1};
};

}  // namespace

// Rounding makes the solve differ from call to call, so its results are kept, not applied again at the end.
TiledMatrix gmres_cycle(ScaledSystem& system, TiledMatrix residuals, const std::vector<double>& reductions) {
  Graph& graph = system.graph();
  Columns correction(residuals.shape(), residuals.dtype());
  Columns r = await_columns(graph, std::move(residuals));
  const Index count = std::ssize(reductions);
  std::vector<double> lengths(count);
  for (Index j = 0; j < count; ++j) lengths[j] = normalize(r[j]);
  std::vector<SmallProblem> problems(count);
  std::vector<bool> is_done(count);
  std::vector<Columns> basis;
  std::vector<Columns> solved;
  basis.push_back(std::move(r));

  while (std::ssize(solved) < gmres_steps && std::count(is_done.begin(), is_done.end(), false) > 0) {
    solved.push_back(await_columns(graph, system.solve(to_tiles(graph, basis.back()))));
    Columns w = await_columns(graph, system.multiply(to_tiles(graph, solved.back())));
    for (Index j = 0; j < count; ++j) {
      std::vector<Scalar> h;
      for (const Columns& v : basis) combine(-h.emplace_back(dot(v[j], w[j])), v[j], 1, w[j]);
      h.emplace_back(normalize(w[j]));
      is_done[j] = is_done[j] || !problems[j].add(h) || problems[j].residual() <= reductions[j];
    }
    basis.push_back(std::move(w));
  }

  for (Index j = 0; j < count; ++j) {
    const std::vector<Scalar> c = problems[j].solution();
    for (std::size_t i = 0; i < c.size(); ++i) combine(lengths[j] * c[i], solved[i][j], 1, correction[j]);
  }
  return to_tiles(graph, std::move(correction));
}

}  // namespace outcore
