#pragma once

#include <functional>

#include "kernels/kernel.hpp"

// The kernels that every graph needs: they start a tile, bring it to the host, or show it to a function.

namespace outcore {

/// a ← its part of `diagonal` times the identity.
struct SetIdentity {
  double diagonal = 1;

  static constexpr KernelTraits traits{.name = "set", .placement = Placement::host};
  [[nodiscard]] Parameters parameters() const { return {diagonal}; }
  static auto access() { return std::array{Access::write}; }
  void operator()(Device& device, TileView a) const {
    device.fill(0, a);
    if (a.on_diagonal()) device.fill(diagonal, a.columns(0, std::min(a.rows, a.cols)).diagonals(1));
  }
};

/// Only brings a tile to host memory.
struct Touch {
  static constexpr KernelTraits traits{.name = "inspect", .placement = Placement::host};
  static auto access() { return std::array{Access::read}; }
  void operator()(Device& /*device*/, TileView /*a*/) const {}
};

/// Shows a tile to the caller, in host memory, on every rank.
struct Inspect {
  std::function<void(TileView)> look;

  static constexpr KernelTraits traits{.name = "inspect", .placement = Placement::host};
  static auto access() { return std::array{Access::read}; }
  static RankScope rank_scope() { return RankScope::every; }
  void operator()(Device& /*device*/, TileView a) const { look(a); }
};

/// Lets the caller set or change a tile, in host memory.
struct Edit {
  std::function<void(TileView)> change;
  Access how = Access::write;

  static constexpr KernelTraits traits{.name = "set", .placement = Placement::host};
  [[nodiscard]] auto access() const { return std::array{how}; }
  void operator()(Device& /*device*/, TileView a) const { change(a); }
};

}  // namespace outcore
