#pragma once

#include <memory>

#include "io/source.hpp"
#include "kernels/kernel.hpp"

namespace outcore {

/// Writes all that a tile stands for: of a Hermitian matrix, its mirror image too.
struct Store {
  std::shared_ptr<const Sink> sink;
  Structure structure = Structure::general;
  bool as_adjoint = false;  ///< A triangular or general matrix is written as its adjoint.
  int threads = 1;
  RankScope writers = RankScope::holder;

  static constexpr KernelTraits traits{.name = "write", .placement = Placement::output};
  static auto access() { return std::array{Access::read}; }
  [[nodiscard]] RankScope rank_scope() const { return writers; }
  void operator()(Device& device, TileView tile) const;
};

}  // namespace outcore
