#include "kernels/profile.hpp"

#include "kernels/cuda/gpu.hpp"

namespace outcore {

DeviceProfile reference_gpu_profile() {
  return {
      .is_gpu = true,
      .single_flops = 4e13,
      .tf32_speedup = 10,
      .half_speedup = 20,
      .integer_speedup = 28,
      .flops_per_memory_byte = 16,
      .slow_kernel_slowdown = 40,
      .transfer_rate = 4e10,
      .round_trip_rate = 3.5e10,
      .most_streams = 6,
      .best_tile = 4096,
      .best_double_tile = 2048,  // At the card's power limit, these are a tenth faster than tiles of 4,096.
      .best_half_tile = 8192,
      .best_resident_tile = 4096,
      .one_tile_order = 2048,
      .one_tile_resident = 4096,
      .one_tile_eigh = 4096,
      .lu_slice_width = 1024,
      .qr_panel_width = 512,
      .qr_block_entries = Index{1} << 26,  // Each column costs a launch, which only a tall block pays for.
      .widest_group = widest_band,
      .least_band = 64,
      .wide_band_order = 32768,
      .wide_band_order_with_vectors = 20480,
      .sweeps_per_task = SweepRange::most,
      .bisections_per_task = Index{1} << 16,
      .slab_tile_columns = {3072, 8192},
      .multiprocessors = 132,
      .half_rate_width = 30,
      .chase_step_seconds = 10e-6,
      .chase_wait_seconds = 3e-6,
      .wide_chase_slowdown = 1.9,
      .narrowing_round_seconds = 1.2e-4,
      .panel_entry_seconds = 1.3e-10,
      .dense_reflect_share = 0.42,
      .block_reflect_share = 0.66,
      .least_krylov_block = 64,
      .krylov_round_seconds = 0.03};
}

DeviceProfile cuda::profile_of(const GpuInfo& gpu) {
  constexpr double h100_peak_flops = 132 * 128 * 2 * 1.98e9;
  constexpr double precision_of_the_model = 1.5;
  DeviceProfile profile = reference_gpu_profile();

  const int lanes = gpu.capability <= 80 ? 64 : 128;  // A multiprocessor has this many f32 lanes.
  const double scale = gpu.hertz * gpu.multiprocessors * lanes * 2 / h100_peak_flops;
  if (scale < 1 / precision_of_the_model || scale > precision_of_the_model) profile.single_flops *= scale;

  // The tensor cores of the A100 and the H100 double their f64 rate, which then equals that of f32.
  const bool has_double_tensor_cores = gpu.capability == 80 || gpu.capability == 90;
  // A measurement outranks the ratio that the driver reports.
  const bool is_measured =
      gpu.name.find("H100") != std::string::npos || gpu.name.find("H200") != std::string::npos;
  if (!is_measured)
    profile.double_slowdown = std::max(gpu.singles_per_double / (has_double_tensor_cores ? 2.0 : 1.0), 1.0);

  // Cards for graphics have far smaller tensor cores than those for data centres.
  if (!has_double_tensor_cores && gpu.capability / 10 != 10) {
    profile.tf32_speedup = 1;
    profile.half_speedup = 4;
    profile.integer_speedup = 8;
    profile.flops_per_memory_byte = 64;
  }
  if (gpu.capability == 103) profile.integer_speedup = 2;  // The B300 has given up most of its INT8 units.
  if (!gpu.stream_hazard.empty()) profile.most_streams = 1;
  return profile;
}

DeviceProfile slower_of(const DeviceProfile& a, const DeviceProfile& b) {
  DeviceProfile slower = a.single_flops < b.single_flops ? a : b;
  slower.double_slowdown =
      slower.single_flops * std::max(a.double_slowdown / a.single_flops, b.double_slowdown / b.single_flops);
  slower.tf32_speedup = std::min(a.tf32_speedup, b.tf32_speedup);
  slower.half_speedup = std::min(a.half_speedup, b.half_speedup);
  slower.integer_speedup = std::min(a.integer_speedup, b.integer_speedup);
  slower.flops_per_memory_byte = std::max(a.flops_per_memory_byte, b.flops_per_memory_byte);
  slower.transfer_rate = std::min(a.transfer_rate, b.transfer_rate);
  slower.round_trip_rate = std::min(a.round_trip_rate, b.round_trip_rate);
  slower.most_streams = std::min(a.most_streams, b.most_streams);
  return slower;
}

}  // namespace outcore
