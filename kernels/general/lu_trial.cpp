#include "kernels/general/lu_trial.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/checks.hpp"
#include "kernels/elementwise.hpp"
#include "kernels/largest.hpp"
#include "kernels/precision.hpp"
#include "kernels/probes.hpp"
#include "kernels/scalar.hpp"

namespace outcore {
namespace {

/// ‖M‖₂, from x = M Z for probes Z of that scale. It changes x.
long double estimate_norm(Device& device, TileView x, double scale) {
  if (!all_finite(x)) return INFINITY;
  const double largest = largest_part_in(x);
  if (largest == 0) return 0;

  const int exponent = std::ilogb(largest);
  scale_block(x, {}, Scales::Exponents(trial_probes, static_cast<std::int16_t>(-exponent)));
  std::array<Scalar, trial_probes * trial_probes> memory;
  const TileView gram = TileView::packed(memory.data(), x.dtype, {trial_probes, trial_probes});
  device.inner_products(x, x, gram);
  return std::ldexp(std::sqrt(static_cast<long double>(dominant_eigenvalue(gram, RandomProbes::variance))),
                    exponent) /
         scale;
}

}  // namespace

void StartTrial::operator()(Device& device, TileView trial) const {
  RandomProbes{scales.left}(device, trial.columns(0, trial_probes));
  device.fill(0, trial.columns(trial_probes, trial_probes));
}

void NoteGrowth::operator()(Device& /*device*/, TileView of_a, TileView of_u, TileView growth,
                            TileView largest) const {
  for (Index j = 0; j < of_a.rows; ++j) {
    const double before = of_a.at<double>(j, 0);
    largest.at<double>(0, 0) = std::max(largest.at<double>(0, 0), before);
    if (before > 0)
      growth.at<double>(0, 0) = std::max(growth.at<double>(0, 0), of_u.at<double>(j, 0) / before);
  }
}

void JudgeTrial::operator()(Device& device, TileView trial, TileView norm, TileView largest,
                            TileView condition, TileView error) const {
  const TileView left = trial.columns(0, trial_probes);
  const TileView right = trial.columns(trial_probes, trial_probes);
  const long double mean_value = static_cast<long double>(norm.at<double>(0, 0)) * balance * balance /
                                 std::sqrt(std::max<Index>(trial.rows, 1));
  condition.at<double>(0, 0) = static_cast<double>(
      estimate_norm(device, left, scales.left) * std::max<long double>(mean_value, largest.at<double>(0, 0)));

  // The left half is free now, and takes the right half's exact solution.
  RandomProbes{scales.right}(device, left);
  AddScaled{-1}(device, left, right);
  error.at<double>(0, 0) = all_finite(right) ? largest_part_in(right) / scales.right : INFINITY;
}

}  // namespace outcore
