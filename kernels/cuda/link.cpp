// This file finds out what the links between the host and the GPUs can do.

#include <cmath>
#include <map>
#include <mutex>
#include <numeric>
#include <vector>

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

// Behind some IOMMUs and PCIe switches, the driver offers peer access although the bytes never arrive.
bool try_peer_access(int gpu, int source) {
  int is_offered = 0;
  check(cudaDeviceCanAccessPeer(&is_offered, gpu, source), "cudaDeviceCanAccessPeer");
  if (is_offered == 0) return false;
  select(gpu);
  const cudaError_t status = cudaDeviceEnablePeerAccess(source, 0);
  cudaGetLastError();
  if (status != cudaSuccess && status != cudaErrorPeerAccessAlreadyEnabled) return false;

  constexpr Bytes bytes = MiB;
  std::vector<std::uint32_t> sent(bytes / sizeof(std::uint32_t));
  std::vector<std::uint32_t> arrived(sent.size());
  std::iota(sent.begin(), sent.end(), 1);
  const std::shared_ptr<std::byte> from = allocate(source, bytes);
  upload(nullptr, from.get(), reinterpret_cast<const std::byte*>(sent.data()), bytes);
  synchronize(nullptr);
  const std::shared_ptr<std::byte> to = allocate(gpu, bytes);
  copy_between_gpus(nullptr, {gpu, to.get()}, {source, from.get()}, bytes);
  download(nullptr, reinterpret_cast<std::byte*>(arrived.data()), to.get(), bytes);
  synchronize(nullptr);
  return arrived == sent;
}

/// Calls `find` once for each set of GPUs. The answers are never freed, because a call may still be running
/// when the process exits.
template <auto find, class... Gpus>
auto remembered(Gpus... gpus) {
  static std::mutex mutex;
  static auto& known = *new std::map<std::tuple<Gpus...>, decltype(find(gpus...))>;
  const std::lock_guard lock(mutex);
  if (!known.contains({gpus...})) known.emplace(std::tuple{gpus...}, find(gpus...));
  return known.at({gpus...});
}

}  // namespace

double upload_rate(int gpu) { return remembered<time_uploads>(gpu); }

bool has_peer_access(int gpu, int source) { return remembered<try_peer_access>(gpu, source); }

void copy_between_gpus(Stream stream, GpuAddress target, GpuAddress source, Bytes bytes) {
  check(cudaMemcpyPeerAsync(target.data, target.gpu, source.data, source.gpu, bytes,
                            static_cast<cudaStream_t>(stream)),
        "a copy between GPUs");
}

}  // namespace outcore::cuda
