#include "linalg/krylov/tasks.hpp"

#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include "kernels/tile/largest.hpp"
#include "kernels/tile/scalar.hpp"
#include "linalg/common/probe_tasks.hpp"
#include "support/fail.hpp"

namespace outcore {
namespace {

double real_entry(TileView a, Index row, Index col) {
  return dispatch(a.dtype, [&]<class T>(T) { return static_cast<double>(std::real(a.at<T>(row, col))); });
}

void check_finite(TileView a, DType dtype) {
  if (!all_finite(a))
    fail(ErrorKind::numerical, "a product with the matrix overflows {}. Scale the input{}", name_of(dtype),
         or_more_range(dtype));
}

}  // namespace

void MultiplyHermitianTile::operator()(Device& device, TileView a, TileView x, TileView work,
                                       TileView w) const {
  device.copy(a, work);
  device.fill(0, work.diagonals(1));
  device.gemm(Op::none, Op::none, 1, a, x, 1, w);
  device.gemm(Op::adjoint, Op::none, 1, work, x, 1, w);
}

void ChooseScale::operator()(Device& device, TileView largest, TileView scale) const {
  check_finite(largest, scale.dtype);
  double most = 0;
  for (Index j = 0; j < largest.cols; ++j) most = std::max(most, largest_part_in(largest.columns(j, 1)));
  const double least = least_normal_of(scale.dtype);
  device.fill(0, scale);
  device.fill(std::ldexp(1.0, -std::ilogb(std::clamp(most, least, 1 / least))), scale.diagonals(1));
}

void CheckGram::operator()(Device& /*device*/, TileView gram) const { check_finite(gram, gram.dtype); }

// X's entries were about 1 before its projection, so their rounding errors are at least about ε.
void WeighDirections::operator()(Device& device, TileView u, TileView values, TileView status,
                                 TileView noise) const {
  if (const std::int32_t code = *status.as<std::int32_t>(); code != 0)
    fail(ErrorKind::numerical,
         "syevd did not converge (status {}) within the Krylov method: pass " OPTION("method=") "direct",
         code);
  const double epsilon = epsilon_of(u.dtype);
  const double largest = real_entry(values, values.rows - 1, 0);
  const double error = epsilon * std::sqrt(std::max(largest, 1.0));
  const double least = std::max(8 * epsilon * largest, error * error);
  const double probe_norm = std::sqrt(RandomProbes::variance * static_cast<double>(rows));
  device.fill(0, noise);
  dispatch(u.dtype, [&]<class T>(T) {
    for (Index j = 0; j < u.cols; ++j) {
      const double weight = 1 / std::sqrt(std::max(real_entry(values, j, 0), least));
      for (Index i = 0; i < u.rows; ++i) u.at<T>(i, j) *= static_cast<RealOf<T>>(weight);
      noise.at<T>(j, j) = scalar_cast<T>(weight * error / probe_norm);
    }
  });
}

void SetRitzValues::operator()(Device& device, TileView values, TileView t) const {
  device.fill(0, t);
  dispatch(t.dtype, [&]<class T>(T) {
    for (Index j = 0; j < t.cols; ++j) t.at<T>(j, j) = scalar_cast<T>(values.at<double>(t.first_col + j, 0));
  });
}

void TakeLeading::operator()(Device& device, TileView a, TileView b) const {
  const Index count = of_values ? b.rows : b.cols;
  const auto line = [&](TileView of, Index place) {
    return of_values ? of.block(place, 0, {1, 1}) : of.columns(place, 1);
  };
  for (Index j = 0; j < count; ++j) device.copy(line(a, reverses ? count - 1 - j : j), line(b, j));
}

void CountRowSizes::operator()(Device& /*device*/, TileView w, TileView counts) const {
  // A few random columns tell a row's size well enough.
  const Index columns = std::min<Index>(w.cols, 16);
  dispatch(w.dtype, [&]<class T>(T) {
    for (Index i = 0; i < w.rows; ++i) {
      double size = 0;
      for (Index j = 0; j < columns; ++j) size = std::max<double>(size, std::abs(w.at<T>(i, j)));
      if (size > 0 && std::isfinite(size)) ++counts.at<double>(std::ilogb(size) - least_exponent, 0);
    }
  });
}

void RecordGrading::operator()(Device& /*device*/, TileView counts, TileView record) const {
  std::vector<double> up_to(counts.rows);
  std::partial_sum(counts.as<double>(), counts.as<double>() + counts.rows, up_to.begin());
  const auto spread =
      std::ranges::lower_bound(up_to, up_to.back()) - std::ranges::lower_bound(up_to, up_to.back() / 20);
  auto& grading = record.at<double>(progress::grading, 0);
  grading = std::max(grading, std::ldexp(1.0, static_cast<int>(spread)));
}

void RecordRound::operator()(Device& /*device*/, TileView values, TileView gram, TileView scale,
                             TileView record) const {
  check_finite(gram, gram.dtype);
  const std::span entries(record.as<double>(), progress::size);
  const double norm = entries[progress::norm] = std::max(entries[progress::norm], largest_part_in(values));
  std::shift_right(entries.begin() + progress::history, entries.end(), 1);
  entries[progress::last_value] = values.at<double>(wanted - 1, 0);
  entries[progress::least_value] = norm;
  entries[progress::residual] = entries[progress::history] = 0;
  for (Index j = 0; j < wanted; ++j) {
    const double residual = std::sqrt(real_entry(gram, j, j)) / real_entry(scale, 0, 0);
    const double size = std::abs(values.at<double>(j, 0));
    entries[progress::least_value] = std::min(entries[progress::least_value], size);
    entries[progress::residual] = std::max(entries[progress::residual], residual);
    if (residual > 0)
      entries[progress::history] =
          std::max(entries[progress::history], residual / std::max(size, least_share * norm));
  }
}

}  // namespace outcore
