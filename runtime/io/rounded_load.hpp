#pragma once

#include "io/input.hpp"
#include "kernels/tile/conversion.hpp"

namespace outcore {

/// The origin of a matrix that is an input, scaled and then rounded. The input's own type never fills a tile.
struct RoundedLoad {
  std::shared_ptr<const Input> input;
  std::shared_ptr<const Scales> scales;
  Math math = Math::strict;
  bool undoes_scaling = false;  ///< The rounded entries are brought back to the input's range.

  static constexpr KernelTraits traits{.name = "read", .placement = Placement::host};
  static auto access() { return std::array{Access::write}; }
  void operator()(Device& device, TileView tile) const;
};

/// The powers of two that bring the largest part in each row of op(input) into [2^top, 2^(top + 1)). It takes
/// a pass over the input, which counts as scaled by `so_far`.
Scales::Exponents row_scales(const Input& input, Op op, int top, const PassContext& pass,
                             const Scales& so_far = {});

/// Returns the scales, for both sides of a Hermitian input, that bring its positive diagonal entries near 1.
Scales::Exponents diagonal_scales(const Input& input, const PassContext& pass);

}  // namespace outcore
