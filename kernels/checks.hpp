#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <string>

#include "kernels/kernel.hpp"

// The kernels that turn a failed pivot or an overflow into an error.

namespace outcore {

/// Throws unless Potrf succeeded on the diagonal tile l; then logdet += log det(l lᴴ).
struct CheckPotrf {
  std::string metric;              ///< the matrix's name, if it is the metric of an eigenproblem
  std::string_view if_indefinite;  ///< This literal says how to do the job with an indefinite matrix.

  static constexpr KernelTraits traits{.name = "check pivots", .placement = Placement::host, .urgent = true};
  static auto access() { return std::array{Access::read, Access::read, Access::update}; }
  void operator()(Device& device, TileView l, TileView status, TileView logdet) const;
};

/// Throws if the diagonal tile l of a given factor is singular; then logdet += log det(l lᴴ).
struct CheckFactor {
  static constexpr KernelTraits traits{.name = "check factor", .placement = Placement::host, .urgent = true};
  static auto access() { return std::array{Access::read, Access::update}; }
  void operator()(Device& device, TileView l, TileView logdet) const;
};

/// What CheckResult has seen in the tiles of one result.
struct ResultRange {
  std::atomic<bool> has_digits = false;  ///< Some entry is large enough to lose at most 4 bits to underflow.
  std::atomic<bool> has_infinity = false;
};

/// Throws if a tile of a result has overflowed.
struct CheckResult {
  Structure structure = Structure::general;
  std::shared_ptr<ResultRange> range;  ///< This is optional, unless `allows_infinity` is set.
  bool allows_infinity = false;

  static constexpr KernelTraits traits{.name = "check result", .placement = Placement::host};
  static auto access() { return std::array{Access::read}; }
  void operator()(Device& device, TileView tile) const;
};

/// How a message about an overflow ends, after it has advised scaling.
constexpr std::string_view or_more_range(DType dtype) {
  return is_double_precision(dtype) ? "" : ", or use a --dtype of double precision";
}

/// Whether a holds neither NaN nor Inf.
bool all_finite(TileView a);

}  // namespace outcore
