#pragma once

#include <string_view>

#include "kernels/cuda/loader/installation.hpp"

// For tests, OUTCORE_VIRTUAL_GPUS=N presents each card as N GPUs, to Outcore and to StarPU alike. GPU v lies
// on card v modulo the number of cards, so a caller's GPU memory keeps its number. Each has an Nth of the
// card's memory.

namespace outcore::cuda {

/// Reads the variable. This must come before the first call of the functions below.
void start_virtual_gpus(const Installation& installation);

/// Returns the function that takes the place of the runtime's, or null if there is none.
void* virtual_stand_in(std::string_view function);

int card_of(int gpu);
int gpus_per_card();

}  // namespace outcore::cuda
