#pragma once

#include <cmath>

#include "kernels/kernel.hpp"

// The narrowing and the chase are chains of small steps, so their flops do not tell their time.

namespace outcore {

/// A small step waits for memory on a GPU, and for arithmetic on a core.
inline double small_step_weight(const DeviceProfile& device, DType dtype) {
  return device.is_gpu ? static_cast<double>(size_of(dtype)) / 8 : flop_weight(dtype);
}

/// A round of the narrowing waits for the QR of a panel on one processor.
inline double narrowing_round_seconds(const DeviceProfile& device, Index wide, Index b, DType dtype) {
  return device.narrowing_round_seconds +
         small_step_weight(device, dtype) * volume(b, b, wide) * device.panel_entry_seconds;
}

struct ChaseModel {
  const DeviceProfile& device;
  Index band = 1;
  DType dtype = DType::f64;
  bool is_hermitian = true;

  /// A sweep starts two steps behind the one before it, and the steps share the processors.
  [[nodiscard]] double seconds(double sweeps, double steps_each, int cores = 1) const {
    const double width = static_cast<double>(band) / 128;
    const double entries = small_step_weight(device, dtype) * (is_hermitian ? 3.0 : 4.0) / 3 * width * width;
    const double step =
        device.chase_wait_seconds + entries * device.chase_step_seconds *
                                        (band <= widest_fast_band(dtype) ? 1 : device.wide_chase_slowdown);
    // Several steps on a narrow band fit on one of a GPU's processors.
    const double processors = device.is_gpu ? device.multiprocessors * std::max(1 / width, 1.0) : cores;
    return step * std::hypot(2 * sweeps, sweeps * steps_each / processors);
  }

  /// Returns a GPU's time for one task, whose last sweep runs out alone.
  [[nodiscard]] double seconds(SweepRange sweeps, Index order) const {
    const Index mean_length = order - sweeps.first - sweeps.count / 2;
    const double steps = static_cast<double>(mean_length) / static_cast<double>(band);
    return seconds(static_cast<double>(sweeps.count) + steps / 2, steps);
  }
};

}  // namespace outcore
