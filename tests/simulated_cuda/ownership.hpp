#pragma once

#include <cstddef>

// Each allocation and each stream belongs to the GPU that was current when it was made. A real machine may
// answer a mix-up with a slow or a wrong result, whereas these checks end the process.

namespace simulated {

void note_allocation(const void* data, std::size_t bytes);
void forget_allocation(const void* data);

/// The address must be the host's, or lie on that GPU.
void require_on(int gpu, const void* address);
/// The stream must be the current GPU's, and the address must be the host's or lie on that GPU.
void require_usable(const void* stream, const void* address);

}  // namespace simulated
