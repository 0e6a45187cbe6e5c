#pragma once

#include <cmath>
#include <optional>

#include "kernels/kernel.hpp"
#include "linalg/common/outlet.hpp"

// Kernels on whole spectra: f64 columns of one tile.

namespace outcore {

/// The eigenproblem of a matrix that is one small tile. The status tile is one 32-bit word.
struct SolveTile {
  bool with_vectors = false;

  static constexpr KernelTraits traits{.name = "syevd"};
  [[nodiscard]] Parameters parameters() const { return {with_vectors}; }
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

/// Returns the share of the largest magnitude among n eigenvalues that rounding may give a zero one.
double rounding_of_eigenvalues(Index n, DType precision);

/// values ← 0 − values, which leaves no negative zero.
struct ChangeSigns {
  static constexpr KernelTraits traits{.name = "negate", .placement = Placement::host};
  static auto access() { return std::array{Access::update}; }
  void operator()(Device& /*device*/, TileView values) const {
    for (Index i = 0; i < values.rows; ++i) values.at<double>(i, 0) = 0 - values.at<double>(i, 0);
  }
};

/// values ← 1 / √values
struct InvertRoots {
  static constexpr KernelTraits traits{.name = "raise", .placement = Placement::host};
  static auto access() { return std::array{Access::update}; }
  void operator()(Device& /*device*/, TileView values) const {
    for (Index i = 0; i < values.rows; ++i) values.at<double>(i, 0) = 1 / std::sqrt(values.at<double>(i, 0));
  }
};

/// part ← its rows of `values`, rounded to its real type.
struct RoundValues {
  static constexpr KernelTraits traits{.name = "round", .placement = Placement::host};
  static auto access() { return std::array{Access::read, Access::write}; }
  void operator()(Device& device, TileView values, TileView part) const;
};

/// powers ← λᵖ for the ascending eigenvalues λ; throws where that has no meaning. docs/reference/cli.md has
/// the rules. `rank` gets the number of eigenvalues that count, and `condition` the least |λ| over the
/// largest.
struct RaiseValues {
  double exponent = 1;
  std::optional<double> rcond;
  DType precision = DType::f64;

  static constexpr KernelTraits traits{.name = "raise", .placement = Placement::host};
  [[nodiscard]] Parameters parameters() const { return {exponent, rcond.value_or(-1), precision}; }
  static auto access() { return std::array{Access::read, Access::write, Access::write, Access::write}; }
  void operator()(Device& device, TileView values, TileView powers, TileView rank, TileView condition) const;
};

/// A column in the plan's tiles and of `dtype`, from one f64 tile.
inline TiledMatrix round_values(Graph& graph, Tile values, DType dtype, const Outlet& outlet = {}) {
  TiledMatrix rounded = graph.create(values.matrix->shape, real_type_of(dtype));
  graph.for_each_tile(rounded, [&](Tile tile) {
    graph.submit(RoundValues{}, values, tile);
    outlet.deliver(graph, tile);
  });
  return rounded;
}

}  // namespace outcore
