#pragma once

#include "execute/warm_start.hpp"
#include "graph/graph.hpp"
#include "io/held.hpp"
#include "linalg/common/check_tasks.hpp"

// Results whose destination is a GPU's memory never cross the link.

namespace outcore {

/// Does on a GPU what CheckResult and Store do on the host.
struct StoreOnGpu {
  GpuArray target;  ///< Without data, the tile is only checked.
  Structure structure = Structure::general;
  bool as_adjoint = false;
  bool fills_other_triangle = true;
  std::shared_ptr<ResultRange> range;  ///< With this, an overflow is an error.
  bool is_main_result = false;
  DType dtype = DType::f64;

  static constexpr KernelTraits traits{.name = "write", .acts_outside = true};
  static auto access() { return std::array{Access::read}; }
  void operator()(Device& device, TileView tile) const;
  void conclude(const Findings& findings) const;
};

/// The buffer of a triangular or Hermitian result has a triangle to spare until the end. Its tiles off the
/// diagonal are the berths of an Annex, so a matrix that is larger than the budget need not leave the GPU.
///     ◣ □ □     The lower triangle may hold the input, and then stays as it is until the result is complete.
///     ■ ◣ □     Each □ holds any tile of its shape.
///     ■ ■ ◣
class SpareTriangle {
 public:
  /// Returns nothing unless the entries of the buffer's rows, or of its columns, are adjacent.
  static std::optional<SpareTriangle> of(const Source& buffer);

  [[nodiscard]] Annex annex(Index tile) const;
  /// Makes the berths the mirror image of the lower triangle again. No run may be using the GPU.
  void mirror_lower_triangle(Index tile, WarmStart& warm) const;

  GpuArray array;
  Index order = 0;
  DType dtype = DType::f64;

 private:
  [[nodiscard]] GpuArray mirror_of(Index row, Index col) const;
};

/// Returns the means to hold results on that GPU.
GpuSpace space_on_gpu(int gpu);

}  // namespace outcore
