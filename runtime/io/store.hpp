#pragma once

#include <array>
#include <memory>

#include "io/source.hpp"
#include "kernels/kernel.hpp"

namespace outcore {

/// Writes all that a tile stands for: of a Hermitian matrix, its mirror image too.
struct Store {
  std::shared_ptr<const Sink> sink;
  Structure structure = Structure::general;
  bool as_adjoint = false;  ///< a triangular or general matrix is written as its adjoint
  int threads = 1;
  Reach writers = Reach::holder;

  static constexpr KernelTraits traits{.name = "write", .placement = Placement::output};
  static auto access() { return std::array{Access::read}; }
  [[nodiscard]] Reach reach() const { return writers; }
  void operator()(Device& device, TileView tile) const;
};

}  // namespace outcore
