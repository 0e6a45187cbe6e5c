// The CUDA runtime calls that Outcore and StarPU make, on host memory, for LD_PRELOAD. With it, a machine
// without a GPU runs StarPU's CUDA driver and our scheduler, on as many GPUs as a test likes.
// cards.cpp has the settings that describe them.
//   SIMULATED_LINK         timed copies seem to run at this many GB/s; by default, 55
//   SIMULATED_PIN_REFUSED  if set, pinning fails
//   SIMULATED_LOSS_AFTER   the GPU is lost after this many tasks: later ones do nothing, and queries fail
//   SIMULATED_LOST_GPU     that befalls only the GPU of this number
//   SIMULATED_PEERS_MUTE   if set, copies between GPUs claim success and do nothing
//   SIMULATED_CORES_LOG    a file that gets the GPU and the cores of each thread that queues a copy

#include <cuda_runtime_api.h>
#include <sched.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <future>
#include <string>
#include <utility>

#include "tests/simulated_cuda/cards.hpp"
#include "tests/simulated_cuda/numa.hpp"
#include "tests/simulated_cuda/ownership.hpp"
#include "tests/simulated_cuda/stream.hpp"

namespace {

using simulated::Stream;
/// An event is its latest record, which becomes ready when its stream reaches it.
using Record = std::shared_future<void>;

std::atomic<long> tasks = 0;
// This thread has copied so many bytes since its last event, and between its last two.
thread_local std::size_t copied_since_event = 0;
thread_local std::size_t copied_between_events = 0;

cudaError_t health(int gpu = simulated::current_gpu()) {
  if (const char* const lost = std::getenv("SIMULATED_LOST_GPU"); lost != nullptr && std::stoi(lost) != gpu)
    return cudaSuccess;
  const char* const limit = std::getenv("SIMULATED_LOSS_AFTER");
  return limit != nullptr && tasks > std::stol(limit) ? cudaErrorECCUncorrectable : cudaSuccess;
}

cudaError_t enqueue(cudaStream_t stream, const std::function<void()>& call) {
  Stream::enqueue(stream, call);
  return cudaSuccess;
}

cudaError_t enqueue_copy(cudaStream_t stream, void* target, const void* source, std::size_t bytes) {
  if (const char* const log = std::getenv("SIMULATED_CORES_LOG"); log != nullptr && stream != nullptr) {
    cpu_set_t cores{};
    sched_getaffinity(0, sizeof cores, &cores);
    std::string line = std::to_string(simulated::current_gpu());
    for (int core = 0; core < CPU_SETSIZE; ++core)
      line += CPU_ISSET(core, &cores) ? ' ' + std::to_string(core) : "";
    std::ofstream(log, std::ios::app) << line + '\n';
  }
  return enqueue(stream, [=, gpu = simulated::current_gpu()] {
    if (health(gpu) == cudaSuccess) std::memcpy(target, source, bytes);
  });
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

cudaError_t cudaDeviceSynchronize() { return cudaStreamSynchronize(nullptr); }

cudaError_t cudaGetLastError() { return cudaSuccess; }

cudaError_t cudaMalloc(void** data, std::size_t bytes) {
  const bool fits = bytes <= simulated::free_bytes();
  if (!fits || posix_memalign(data, 256, bytes) != 0) return cudaErrorMemoryAllocation;
  simulated::note_allocation(*data, bytes);
  return cudaSuccess;
}

cudaError_t cudaFree(void* data) {
  simulated::forget_allocation(data);
  std::free(data);
  return cudaSuccess;
}

cudaError_t cudaHostAlloc(void** data, std::size_t bytes, unsigned /*flags*/) {
  return posix_memalign(data, 256, bytes) == 0 ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaFreeHost(void* data) { return cudaFree(data); }

cudaError_t cudaHostRegister(void* /*data*/, std::size_t /*bytes*/, unsigned /*flags*/) {
  return std::getenv("SIMULATED_PIN_REFUSED") == nullptr ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaHostUnregister(void* /*data*/) { return cudaSuccess; }

cudaError_t cudaMemsetAsync(void* data, int value, std::size_t bytes, cudaStream_t stream) {
  simulated::require_usable(stream, data);
  return enqueue(stream, [=] { std::memset(data, value, bytes); });
}

cudaError_t cudaMemset(void* data, int value, std::size_t bytes) {
  return cudaMemsetAsync(data, value, bytes, nullptr);
}

cudaError_t cudaMemcpyAsync(void* target, const void* source, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  copied_since_event += bytes;
  simulated::log_copy(kind == cudaMemcpyHostToDevice ? source : target, bytes);
  simulated::require_usable(stream, target);
  simulated::require_usable(stream, source);
  return enqueue_copy(stream, target, source, bytes);
}

cudaError_t cudaMemcpyPeerAsync(void* target, int gpu, const void* source, int peer, std::size_t bytes,
                                cudaStream_t stream) {
  int has_access = 0;
  cudaDeviceCanAccessPeer(&has_access, gpu, peer);
  if (has_access == 0) return cudaErrorPeerAccessUnsupported;
  simulated::require_usable(stream, target);
  simulated::require_on(gpu, target);
  simulated::require_on(peer, source);
  return std::getenv("SIMULATED_PEERS_MUTE") == nullptr ? enqueue_copy(stream, target, source, bytes)
                                                        : cudaSuccess;
}

cudaError_t cudaMemcpy2DAsync(void* target, std::size_t target_pitch, const void* source,
                              std::size_t source_pitch, std::size_t bytes, std::size_t runs,
                              cudaMemcpyKind /*kind*/, cudaStream_t /*stream*/) {
  if (bytes > target_pitch || bytes > source_pitch) return cudaErrorInvalidPitchValue;
  for (std::size_t run = 0; run < runs; ++run) {
    std::memcpy(static_cast<char*>(target) + run * target_pitch,
                static_cast<const char*>(source) + run * source_pitch, bytes);
  }
  return cudaSuccess;
}

cudaError_t cudaMemset2DAsync(void* target, std::size_t pitch, int value, std::size_t bytes, std::size_t runs,
                              cudaStream_t /*stream*/) {
  if (bytes > pitch) return cudaErrorInvalidPitchValue;
  for (std::size_t run = 0; run < runs; ++run)
    std::memset(static_cast<char*>(target) + run * pitch, value, bytes);
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  *stream = reinterpret_cast<cudaStream_t>(new Stream(simulated::current_gpu()));
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int /*priority*/) {
  return cudaStreamCreateWithFlags(stream, flags);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  delete reinterpret_cast<Stream*>(stream);
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  if (stream == cudaStreamPerThread) return cudaSuccess;
  const auto reached = std::make_shared<std::promise<void>>();
  enqueue(stream, [reached] { reached->set_value(); });
  reached->get_future().wait();
  return health();
}

cudaError_t cudaStreamQuery(cudaStream_t /*stream*/) { return health(); }

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  *event = reinterpret_cast<cudaEvent_t>(new Record);
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete reinterpret_cast<Record*>(event);
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const auto reached = std::make_shared<std::promise<void>>();
  *reinterpret_cast<Record*>(event) = reached->get_future();
  ++tasks;
  copied_between_events = std::exchange(copied_since_event, 0);
  enqueue(stream, [reached] { reached->set_value(); });
  return health();
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t /*start*/, cudaEvent_t /*end*/) {
  const char* const link = std::getenv("SIMULATED_LINK");
  *milliseconds = static_cast<float>(copied_between_events) / 1e6F / (link == nullptr ? 55 : std::stof(link));
  return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  return enqueue(stream, [record = *reinterpret_cast<Record*>(event)] { record.wait(); });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  reinterpret_cast<Record*>(event)->wait();
  return health();
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  const Record& record = *reinterpret_cast<Record*>(event);
  if (!record.valid() || record.wait_for(std::chrono::seconds(0)) == std::future_status::ready)
    return health();
  std::this_thread::yield();  // the poller shares its core with the work that it waits for
  return cudaErrorNotReady;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
