#include "api/gpu_model.hpp"

#include <algorithm>

namespace outcore {

GpuModel model_of(const cuda::GpuInfo& gpu) {
  constexpr double h100_peak_flops = 132 * 128 * 2 * 1.98e9;
  constexpr double precision_of_the_model = 1.5;
  GpuModel model;

  const int lanes = gpu.capability <= 80 ? 64 : 128;  // A multiprocessor has this many for f32.
  const double scale = gpu.hertz * gpu.multiprocessors * lanes * 2 / h100_peak_flops;
  if (scale < 1 / precision_of_the_model || scale > precision_of_the_model) model.single_flops *= scale;

  // The tensor cores of the A100 and the H100 double their f64 rate, which then equals that of f32.
  const bool has_double_tensor_cores = gpu.capability == 80 || gpu.capability == 90;
  // A measurement outranks the ratio that the driver reports.
  const bool is_measured =
      gpu.name.find("H100") != std::string::npos || gpu.name.find("H200") != std::string::npos;
  if (!is_measured)
    model.double_slowdown = std::max(gpu.singles_per_double / (has_double_tensor_cores ? 2.0 : 1.0), 1.0);

  // Cards for graphics have far smaller tensor cores than those for data centres.
  if (!has_double_tensor_cores && gpu.capability / 10 != 10) {
    model.tf32_speedup = 1;
    model.half_speedup = 4;
  }
  if (!gpu.stream_hazard.empty()) model.most_streams = 1;
  return model;
}

GpuModel slower_of(const GpuModel& a, const GpuModel& b) {
  const double single_flops = std::min(a.single_flops, b.single_flops);
  const auto slowdown = [&](const GpuModel& model) {
    return model.double_slowdown * (single_flops / model.single_flops);
  };
  return {.single_flops = single_flops,
          .double_slowdown = std::max(slowdown(a), slowdown(b)),
          .tf32_speedup = std::min(a.tf32_speedup, b.tf32_speedup),
          .half_speedup = std::min(a.half_speedup, b.half_speedup),
          .most_streams = std::min(a.most_streams, b.most_streams)};
}

}  // namespace outcore
