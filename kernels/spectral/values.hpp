#pragma once

#include <array>
#include <optional>

#include "kernels/kernel.hpp"

// Kernels on whole spectra: f64 columns of one tile.

namespace outcore {

/// The eigenproblem of a matrix that is one small tile. The status tile is one 32-bit word.
struct SolveTile {
  bool with_vectors = false;

  static constexpr KernelTraits traits{.name = "syevd"};
  static auto access() { return std::array{Access::update, Access::write, Access::write, Access::write}; }
  [[nodiscard]] double flops(TileView a, TileView /*values*/, TileView /*work*/, TileView /*status*/) const {
    return volume(a.rows, a.rows, a.rows) * (with_vectors ? 10 : 4) / 3;
  }
  void operator()(Device& device, TileView a, TileView values, TileView work, TileView status) const {
    device.eigh(a, with_vectors, values, work, status.as<std::int32_t>());
  }
};

struct CheckConvergence {
  Index order = 0;

  static constexpr KernelTraits traits{.name = "check convergence", .placement = Placement::host};
  static auto access() { return std::array{Access::read}; }
  void operator()(Device& device, TileView status) const;
};

/// part ← its rows of `values`, rounded to its real type.
struct RoundValues {
  static constexpr KernelTraits traits{.name = "round", .placement = Placement::host};
  static auto access() { return std::array{Access::read, Access::write}; }
  void operator()(Device& device, TileView values, TileView part) const;
};

/// powers ← λᵖ for the ascending eigenvalues λ; throws where that has no meaning. docs/cli.md has the rules.
/// `rank` gets the number of eigenvalues that count, and `condition` the least |λ| over the largest.
struct RaiseValues {
  double exponent = 1;
  std::optional<double> rcond;
  DType precision = DType::f64;

  static constexpr KernelTraits traits{.name = "raise", .placement = Placement::host};
  static auto access() { return std::array{Access::read, Access::write, Access::write, Access::write}; }
  void operator()(Device& device, TileView values, TileView powers, TileView rank, TileView condition) const;
};

}  // namespace outcore
