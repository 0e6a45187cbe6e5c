#pragma once

#include "kernels/device.hpp"

namespace outcore::host {

/// OpenBLAS on the calling thread. It has no state, so all threads share it.
Device& device();

}  // namespace outcore::host
