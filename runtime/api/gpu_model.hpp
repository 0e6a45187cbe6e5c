#pragma once

#include "kernels/cuda/gpu.hpp"
#include "plan/plan.hpp"

namespace outcore {

/// What a plan should assume of this GPU. One that is about as fast as an H100 gets that card's measured
/// rates, and any other gets them scaled by its peak rates.
GpuModel model_of(const cuda::GpuInfo& gpu);

/// A model that promises no more than either, for GPUs that share one plan.
GpuModel slower_of(const GpuModel& a, const GpuModel& b);

}  // namespace outcore
