#pragma once

#include "graph/derivation.hpp"
#include "graph/sizing.hpp"
#include "io/input.hpp"

namespace outcore {

/// Says how much of a source a GPU can provide by itself.
struct GpuShareOfSource {
  std::optional<int> gpu;        ///< Some of its entries lie in this GPU's memory.
  bool is_computed = false;      ///< It has such a part, or a kernel matrix.
  bool has_host_matrix = false;  ///< It has a part, larger than a vector, that only the host can read.
};

/// With `only`, memory on any other GPU counts as the host's.
GpuShareOfSource gpu_share_of(const Source& source, std::optional<int> only = std::nullopt);

/// Returns the way for a GPU to make the tiles of `matrix` from `input`, or null if the host should make
/// them. That is so where all its parts are on the host anyway, and where it is too long for a Formula.
/// A generated matrix stands in for a user's data on the host, unless the GPU `may_generate` it.
std::shared_ptr<const Derivation> derivation_for(const Input& input, const MatrixLayout& matrix,
                                                 const GpuAccess& access, bool may_generate = false);

}  // namespace outcore
