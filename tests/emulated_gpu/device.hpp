#pragma once

#include "kernels/device.hpp"

namespace outcore::test {

/// Our CUDA kernels on emulated threads and host memory, with OpenBLAS for the vendors' libraries.
Device& emulated_gpu();

}  // namespace outcore::test
