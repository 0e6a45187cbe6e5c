#pragma once

#include <cstring>
#include <deque>
#include <limits>

#include "kernels/cuda/gpu.hpp"
#include "kernels/host/host_device.hpp"
#include "tests/emulated_gpu/device.hpp"
#include "tests/unit/fixtures.hpp"

namespace outcore::test {

inline constexpr double nan = std::numeric_limits<double>::quiet_NaN();

inline Dense nans(Shape shape) { return nan * random_matrix(shape, DType::f64, 0); }

/// A Device of the test's hardware, and its memory.
class WithDevice : public OnEachDevice {
 protected:
  Device& device() {
    if (GetParam() == Hardware::emulated_gpu) return emulated_gpu();
    if (!on_gpu()) return host::device();
    if (!gpu_) {
      gpu_ = cuda::make_device(0);
      gpu_->use(nullptr, {memory_.emplace_back(cuda::allocate(0, MiB)).get(), MiB}, false);
    }
    return *gpu_;
  }

  /// A copy in the device's memory, with a gap after each column.
  TileView put(const Dense& a, DType dtype) {
    TileView view{.dtype = dtype, .rows = a.rows, .cols = a.cols, .ld = a.rows + 3};
    view.data = staging_.emplace_back(span_of(view)).data();
    a.copy_to(view);
    if (on_gpu()) {
      const std::byte* const source =
          std::exchange(view.data, memory_.emplace_back(cuda::allocate(0, span_of(view))).get());
      cuda::upload(nullptr, view.data, source, span_of(view));
    }
    return view;
  }

  TileView on_host(TileView view) {
    if (!on_gpu()) return view;
    const std::byte* const source = std::exchange(view.data, staging_.emplace_back(span_of(view)).data());
    cuda::download(nullptr, view.data, source, span_of(view));
    cuda::synchronize(nullptr);
    return view;
  }

  Dense get(TileView view) {
    Dense a(view.rows, view.cols);
    a.copy_from(on_host(view));
    return a;
  }

  std::int32_t get_status(TileView status) {
    std::int32_t value = 0;
    std::memcpy(&value, on_host(status).data, sizeof value);
    return value;
  }

 private:
  static Bytes span_of(TileView view) { return view.ld * (view.cols + 1) * size_of(view.dtype); }

  std::deque<std::vector<std::byte>> staging_;
  std::vector<std::shared_ptr<std::byte>> memory_;
  std::unique_ptr<cuda::GpuDevice> gpu_;
};

}  // namespace outcore::test
