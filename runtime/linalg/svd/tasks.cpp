#include "linalg/svd/tasks.hpp"

#include <memory>

#include "kernels/host/spectral.hpp"
#include "kernels/tile/largest.hpp"
#include "kernels/tile/scalar.hpp"
#include "linalg/common/elementwise_tasks.hpp"
#include "linalg/common/figures.hpp"

namespace outcore {
namespace {

Index count_above(double cutoff, TileView values) {
  const double* const sigma = values.as<double>();
  return std::count_if(sigma, sigma + values.rows, [&](double value) { return value > cutoff * sigma[0]; });
}

}  // namespace

void SolveSmallSvd::operator()(Device& device, TileView a, TileView values, TileView u, TileView v) const {
  const Index n = a.rows;
  const Shape square = u.empty() ? Shape{} : Shape{n, n};
  const Bytes each = square.rows * square.cols * size_of(a.dtype);
  const auto memory = std::make_unique_for_overwrite<std::byte[]>(2 * each + n * size_of(a.dtype));
  const TileView left = TileView::packed(memory.get(), a.dtype, square);
  const TileView right = TileView::packed(memory.get() + each, a.dtype, square);
  const TileView all = TileView::packed(memory.get() + 2 * each, real_type_of(a.dtype), {n, 1});
  if (const int status = host::svd(a, all, left, right); status != 0)
    throw VendorGaveUp(fmt::format("LAPACK's gesdd did not converge (status {})", status), n);
  if (!all_finite(all) || !all_finite(left) || !all_finite(right)) {
    // A value past the type's range is no fault of the method, and the check of the result names it.
    if (largest_part_in(all) != INFINITY) throw VendorGaveUp("LAPACK's gesdd gave NaN", n);
  }

  dispatch(a.dtype, [&]<class T>(T) {
    for (Index i = 0; i < values.rows; ++i) values.at<double>(i, 0) = std::abs(all.at<RealOf<T>>(i, 0));
  });
  if (u.empty()) return;
  device.copy(left.columns(0, u.cols), u);
  Mirror{}(device, right.block(0, 0, {v.cols, n}), v);
}

void CountZeroPivots::operator()(Device& /*device*/, TileView r, TileView count) const {
  dispatch(r.dtype, [&]<class T>(T) {
    for (Index i = 0; i < r.rows; ++i) count.at<double>(0, 0) += r.at<T>(i, i) == T{} ? 1 : 0;
  });
}

void CountValues::operator()(Device& /*device*/, TileView values, TileView rank) const {
  rank.at<double>(0, 0) = static_cast<double>(count_above(cutoff, values));
}

void InvertValues::operator()(Device& /*device*/, TileView values, TileView zero_pivots, TileView inverses,
                              TileView rank, TileView rcond) const {
  const double* const sigma = values.as<double>();
  const Index n = values.rows;
  const auto zeros = static_cast<Index>(zero_pivots.at<double>(0, 0));
  Index count = count_above(cutoff, values);
  if (count == n && zeros > 0) count -= zeros;
  for (Index i = 0; i < n; ++i) inverses.at<double>(i, 0) = i < count ? 1 / sigma[i] : 0;
  rank.at<double>(0, 0) = static_cast<double>(cutoff == 0 && zeros == 0 ? n : count);
  rcond.at<double>(0, 0) = sigma[0] > 0 ? sigma[n - 1] / sigma[0] : 0;
}

void JudgeRank::operator()(Device& /*device*/, TileView of_r, TileView of_inverse) const {
  const auto bound = [](TileView norm) { return std::pow(4 * norm.at<double>(0, 0), 0.25); };
  // The factor of two allows for the rounding of the SVD, which should have come to the same rank.
  if (!(1 / (bound(of_r) * bound(of_inverse)) > 2 * cutoff))
    throw MethodFailed("the rank may not be full", 0);
}

void EstimateRcond::operator()(Device& /*device*/, TileView before, TileView after, TileView inverse_before,
                               TileView inverse_after, TileView rcond) const {
  const auto ratio = [](TileView top, TileView bottom) {
    return top.at<double>(0, 0) / bottom.at<double>(0, 0);
  };
  rcond.at<double>(0, 0) = std::min(ratio(before, after) * ratio(inverse_before, inverse_after), 1.0);
}

}  // namespace outcore
