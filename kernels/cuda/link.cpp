#include <cmath>
#include <map>
#include <mutex>

#include "kernels/cuda/check.hpp"
#include "kernels/cuda/gpu.hpp"
#include "support/sizes.hpp"

namespace outcore::cuda {
namespace {

std::shared_ptr<CUevent_st> record_time() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDefault), "creating an event");
  std::shared_ptr<CUevent_st> owner(event, cudaEventDestroy);
  check(cudaEventRecord(event, nullptr), "timing the link");
  return owner;
}

// The fastest copy counts, since the first wakes the link, and any may wait for another process.
double time_uploads(int gpu) {
  constexpr Bytes bytes = 16 * MiB;
  constexpr int copies = 8;
  const std::shared_ptr<std::byte> target = allocate(gpu, bytes);
  void* pinned = nullptr;
  check(cudaHostAlloc(&pinned, bytes, cudaHostAllocDefault), "cudaHostAlloc");
  const std::shared_ptr<std::byte> source(static_cast<std::byte*>(pinned), cudaFreeHost);
  float least = INFINITY;
  for (int copy = 0; copy < copies; ++copy) {
    const auto start = record_time();
    upload(nullptr, target.get(), source.get(), bytes);
    const auto end = record_time();
    synchronize(nullptr);
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start.get(), end.get()), "timing the link");
    least = std::min(least, milliseconds);
  }
  return bytes * 1e3 / least;
}

}  // namespace

double upload_rate(int gpu) {
  // The rates are never freed, because a call may still be running when the process exits.
  static std::mutex mutex;
  static auto& known = *new std::map<int, double>;
  const std::lock_guard lock(mutex);
  if (!known.contains(gpu)) known.emplace(gpu, time_uploads(gpu));
  return known.at(gpu);
}

}  // namespace outcore::cuda
