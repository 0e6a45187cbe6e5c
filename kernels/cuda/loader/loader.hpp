#pragma once

// liboutcore_cuda stands in for NVIDIA's libraries at link time, for Outcore and for StarPU. So a program
// starts without those, and takes whichever installation suits the process once it wants a GPU.

#pragma GCC visibility push(default)
extern "C" {

/// Loads NVIDIA's libraries unless that is done. Until then, each of their functions returns an error. If the
/// machine has a GPU and they cannot be loaded, this returns the reason and the cure, and otherwise null.
const char* outcore_cuda_load();

/// Adds a folder of Python's packages to those in which NVIDIA's are sought.
void outcore_cuda_add_packages(const char* folder);

/// Returns the function that a forwarded one leads to, or null. Any other function is returned as it is.
const void* outcore_cuda_target_of(const void* function);
}
#pragma GCC visibility pop
