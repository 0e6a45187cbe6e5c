#pragma once

#include "kernels/kernel.hpp"
#include "kernels/portable/residues.hpp"
#include "kernels/profile.hpp"

namespace outcore {

/// Models the seconds that the steps of a product take on a GPU.
class ProductCost {
 public:
  static constexpr double launch = 1.5e-5;

  ProductCost(const DeviceProfile& device, DType dtype)
      : dtype_(dtype),
        native_rate_(device.single_flops / flop_weight(dtype) /
                     (is_double_precision(dtype) ? device.double_slowdown : 1)),
        integer_rate_(device.single_flops * device.integer_speedup / plane_count(dtype)),
        memory_rate_(device.single_flops / device.flops_per_memory_byte) {}

  /// No product gains more than this factor.
  [[nodiscard]] double best_speedup() const { return integer_rate_ / native_rate_; }

  [[nodiscard]] double native(Shape c, Index depth) const {
    return 2 * volume(c.rows, c.cols, depth) / native_rate_;
  }

  /// The INT32 sums are written, which the arithmetic hides in part, and read again with c. A thin product
  /// leaves tensor cores idle.
  [[nodiscard]] double emulated(Shape c, Index depth) const {
    constexpr Index half_rate_width = 32;
    const Index thinnest = std::max<Index>(std::min(c.rows, c.cols), 1);
    const double idling = 1 + double{half_rate_width} / static_cast<double>(thinnest);
    return launch + 2 * volume(c.rows, c.cols, depth) / integer_rate_ * idling +
           volume(c.rows, c.cols, 6 * Bytes{plane_count(dtype_)} + 2 * size_of(dtype_)) / memory_rate_;
  }

  /// The entries are copied into a panel, and read again for the planes.
  [[nodiscard]] double conversion(Index lines, Index depth) const {
    return launch + volume(lines, depth, 3 * size_of(dtype_) + plane_count(dtype_)) / memory_rate_;
  }

 private:
  DType dtype_;
  double native_rate_;
  double integer_rate_;
  double memory_rate_;
};

}  // namespace outcore
