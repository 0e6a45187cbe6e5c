#pragma once

#include "linalg/eigh/sizes.hpp"

namespace outcore {

inline bool reflects_in_blocks(const EighSizes& sizes, Index band) {
  return sizes.sizing.device.is_gpu && gpu_reflects_in_blocks(sizes.dtype, band);
}

/// Models the seconds of the stages whose time depends on the widths of the bands. A wider band streams less
/// and multiplies faster, and then takes longer to narrow or to chase.
double modelled_seconds(const EighSizes& sizes);

}  // namespace outcore
