// The CUDA runtime calls that Outcore and StarPU make, on host memory, for LD_PRELOAD. With it, a machine
// without a GPU runs StarPU's CUDA driver and our scheduler, on as many GPUs as a test likes.
// cards.cpp has the settings that describe them.
//   SIMULATED_LINK         timed copies seem to run at this many GB/s; by default, 55
//   SIMULATED_PIN_REFUSED  if set, pinning fails
//   SIMULATED_LOSS_AFTER   the GPU is lost after this many tasks: later ones do nothing, and queries fail

#include <cuda_runtime_api.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <future>
#include <string>
#include <utility>

#include "tests/simulated_cuda/cards.hpp"
#include "tests/simulated_cuda/stream.hpp"

namespace {

using simulated::Stream;
/// An event is its latest record, which becomes ready when its stream reaches it.
using Record = std::shared_future<void>;

std::atomic<long> tasks = 0;
// This thread has copied so many bytes since its last event, and between its last two.
thread_local std::size_t copied_since_event = 0;
thread_local std::size_t copied_between_events = 0;

cudaError_t health() {
  const char* const limit = std::getenv("SIMULATED_LOSS_AFTER");
  return limit != nullptr && tasks > std::stol(limit) ? cudaErrorECCUncorrectable : cudaSuccess;
}

cudaError_t enqueue(cudaStream_t stream, const std::function<void()>& call) {
  Stream::enqueue(stream, call);
  return cudaSuccess;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

cudaError_t cudaDeviceSynchronize() { return cudaStreamSynchronize(nullptr); }

cudaError_t cudaGetLastError() { return cudaSuccess; }

cudaError_t cudaMalloc(void** data, std::size_t bytes) {
  const bool fits = bytes <= simulated::free_bytes();
  return fits && posix_memalign(data, 256, bytes) == 0 ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaFree(void* data) {
  std::free(data);
  return cudaSuccess;
}

cudaError_t cudaHostAlloc(void** data, std::size_t bytes, unsigned /*flags*/) {
  return cudaMalloc(data, bytes);
}

cudaError_t cudaFreeHost(void* data) { return cudaFree(data); }

cudaError_t cudaHostRegister(void* /*data*/, std::size_t /*bytes*/, unsigned /*flags*/) {
  return std::getenv("SIMULATED_PIN_REFUSED") == nullptr ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaHostUnregister(void* /*data*/) { return cudaSuccess; }

cudaError_t cudaMemsetAsync(void* data, int value, std::size_t bytes, cudaStream_t stream) {
  return enqueue(stream, [=] { std::memset(data, value, bytes); });
}

cudaError_t cudaMemset(void* data, int value, std::size_t bytes) {
  return cudaMemsetAsync(data, value, bytes, nullptr);
}

cudaError_t cudaMemcpyAsync(void* target, const void* source, std::size_t bytes, cudaMemcpyKind /*kind*/,
                            cudaStream_t stream) {
  copied_since_event += bytes;
  return enqueue(stream, [=] {
    if (health() == cudaSuccess) std::memcpy(target, source, bytes);
  });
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
  *stream = reinterpret_cast<cudaStream_t>(new Stream);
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
