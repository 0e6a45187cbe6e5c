#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "kernels/kernel.hpp"

// The kernels that turn a failed pivot or an overflow into an error.

namespace outcore {

struct NotPositiveDefinite : Error {
  explicit NotPositiveDefinite(const std::string& message) : Error(ErrorKind::numerical, message) {}
};

/// Throws unless Potrf succeeded on the diagonal tile l; then logdet += log det(l lᴴ). A column that holds
/// the tile's diagonal can stand for l, here and in CheckFactor.
struct CheckPotrf {
  std::string metric;               ///< This names the matrix, if it is the metric of an eigenproblem.
  std::string_view if_indefinite;   ///< This literal says how to do the job with an indefinite matrix.
  bool has_largest_jitter = false;  ///< The search for a jitter ends with this attempt.
  std::string_view failure;         ///< This literal replaces the whole message.

  static constexpr KernelTraits traits{.name = "check pivots", .placement = Placement::host, .urgent = true};
  static auto access() { return std::array{Access::read, Access::read, Access::update}; }
  void operator()(Device& device, TileView l, TileView status, TileView logdet) const;
};

/// Throws if the diagonal tile l of a given factor is singular; then logdet += log det(l lᴴ).
struct CheckFactor {
  std::string_view if_singular;  ///< This literal gives advice.

  static constexpr KernelTraits traits{.name = "check factor", .placement = Placement::host, .urgent = true};
  static auto access() { return std::array{Access::read, Access::update}; }
  void operator()(Device& device, TileView l, TileView logdet) const;
};

/// What CheckResult has seen in the tiles of one result.
struct ResultRange {
  std::atomic<bool> has_digits = false;  ///< Some entry is large enough to lose at most 4 bits to underflow.
  std::atomic<bool> has_infinity = false;
};

[[noreturn]] void refuse_overflow(DType dtype, Index row, Index col);

/// Throws if a tile of a result has overflowed.
struct CheckResult {
  Structure structure = Structure::general;
  std::shared_ptr<ResultRange> range;  ///< This is optional, unless `allows_infinity` is set.
  bool allows_infinity = false;

  static constexpr KernelTraits traits{.name = "check result", .placement = Placement::host};
  [[nodiscard]] Parameters parameters() const { return {structure}; }
  static auto access() { return std::array{Access::read}; }
  void operator()(Device& device, TileView tile) const;
};

}  // namespace outcore
