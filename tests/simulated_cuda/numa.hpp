#pragma once

#include <cstddef>

namespace simulated {

/// Logs a copy between the current GPU and these bytes of the host, if they are bound to a NUMA node.
void log_copy(const void* host, std::size_t bytes);

}  // namespace simulated
