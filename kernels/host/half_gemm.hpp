#pragma once

#include "kernels/device.hpp"

namespace outcore::host {

/// Device::gemm for operands in half precision, which it widens piece by piece for `device`'s own.
void gemm_of_halves(Device& device, Op op_a, Op op_b, Scalar alpha, TileView a, TileView b, Scalar beta,
                    TileView c);

}  // namespace outcore::host
