#include "kernels/cuda/gpu.hpp"

#include "kernels/cuda/check.hpp"
#include "kernels/cuda/loader/loader.hpp"
#include "support/sizes.hpp"

namespace outcore::cuda {
namespace {

thread_local KeepCurrentGpu* keeper = nullptr;

}  // namespace

void load_libraries() {
  if (const char* const obstacle = outcore_cuda_load())
    fail(ErrorKind::resources, "the GPU cannot be used: {}", obstacle);
  if (!has_libraries())
    fail(ErrorKind::resources, "the GPU cannot be used: no NVIDIA driver is loaded, or it has no GPU");
}

bool has_libraries() {
  return outcore_cuda_target_of(reinterpret_cast<const void*>(cudaGetDeviceCount)) != nullptr;
}

KeepCurrentGpu::KeepCurrentGpu() {
  if (keeper == nullptr) keeper = this;
}

KeepCurrentGpu::~KeepCurrentGpu() {
  if (keeper == this) keeper = nullptr;
  if (previous_ >= 0) cudaSetDevice(previous_);
}

void select(int gpu) {
  load_libraries();
  if (keeper != nullptr && keeper->previous_ < 0) check(cudaGetDevice(&keeper->previous_), "cudaGetDevice");
  check(cudaSetDevice(gpu), "cudaSetDevice");
}

Bytes free_memory(int gpu) {
  select(gpu);
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
  return static_cast<Bytes>(free);
}

std::shared_ptr<std::byte> allocate(int gpu, Bytes bytes) {
  select(gpu);
  void* data = nullptr;
  check(cudaMalloc(&data, bytes), fmt::format("allocating {} on GPU {}", format_bytes(bytes), gpu));
  std::shared_ptr<std::byte> memory(static_cast<std::byte*>(data), [](std::byte* block) { cudaFree(block); });
  check(cudaMemset(data, 0, bytes), "cudaMemset");
  synchronize(nullptr);
  return memory;
}

std::shared_ptr<void> pin(std::byte* data, Bytes bytes) {
  if (cudaHostRegister(data, bytes, cudaHostRegisterPortable) != cudaSuccess) {
    cudaGetLastError();
    return nullptr;
  }
  return {data, [](void* block) { cudaHostUnregister(block); }};
}

void upload(Stream stream, std::byte* gpu_target, const std::byte* host_source, Bytes bytes) {
  check(cudaMemcpyAsync(gpu_target, host_source, bytes, cudaMemcpyHostToDevice,
                        static_cast<cudaStream_t>(stream)),
        "a copy to the GPU");
}

void download(Stream stream, std::byte* host_target, const std::byte* gpu_source, Bytes bytes) {
  check(cudaMemcpyAsync(host_target, gpu_source, bytes, cudaMemcpyDeviceToHost,
                        static_cast<cudaStream_t>(stream)),
        "a copy from the GPU");
}

void copy_on_gpu(Stream stream, std::byte* target, const std::byte* source, Bytes bytes) {
  check(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDeviceToDevice, static_cast<cudaStream_t>(stream)),
        "a copy on the GPU");
}

void synchronize(Stream stream) {
  check(cudaStreamSynchronize(static_cast<cudaStream_t>(stream)), "cudaStreamSynchronize");
}

void check_health(Stream stream) {
  const cudaError_t status = cudaStreamQuery(static_cast<cudaStream_t>(stream));
  if (status != cudaErrorNotReady) check(status, "work on the GPU");
}

std::shared_ptr<void> make_stream(bool is_urgent) {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, is_urgent ? -1 : 0),
        "creating a stream");
  return {stream, cudaStreamDestroy};
}

Event::Event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "creating an event");
  event_ = {event, cudaEventDestroy};
}

void Event::record(Stream stream) {
  check(cudaEventRecord(static_cast<cudaEvent_t>(event_.get()), static_cast<cudaStream_t>(stream)),
        "work on the GPU");
}

void Event::hold_back(Stream other) const {
  check(cudaStreamWaitEvent(static_cast<cudaStream_t>(other), static_cast<cudaEvent_t>(event_.get()), 0),
        "work on the GPU");
}

void Event::wait() const {
  check(cudaEventSynchronize(static_cast<cudaEvent_t>(event_.get())), "work on the GPU");
}

void copy_runs(Direction direction, std::byte* target, Bytes target_pitch, const std::byte* source,
               Bytes source_pitch, Bytes bytes, Index count) {
  const bool takes_pitches =
      std::min(target_pitch, source_pitch) >= bytes && std::max(target_pitch, source_pitch) <= largest_pitch;
  const auto [host, host_pitch] = direction == Direction::to_gpu
                                      ? std::pair{source, source_pitch}
                                      : std::pair<const std::byte*, Bytes>{target, target_pitch};
  const auto try_copy = [&](Index first, Index runs, Bytes skipped, Bytes length) {
    return cudaMemcpy2DAsync(target + first * target_pitch + skipped, runs > 1 ? target_pitch : length,
                             source + first * source_pitch + skipped, runs > 1 ? source_pitch : length,
                             length, runs, cudaMemcpyDefault, cudaStreamPerThread);
  };
  const auto copy = [&](Index first, Index runs, Bytes skipped, Bytes length) {
    check(try_copy(first, runs, skipped, length), "a copy of the caller's GPU memory");
  };
  // Calls from many threads wait for each other, so a copy is cut only if the driver refuses it whole.
  if (takes_pitches && try_copy(0, count, 0, bytes) == cudaSuccess) return synchronize(cudaStreamPerThread);
  cudaGetLastError();
  for (Index first = 0; first < count && bytes > 0;) {
    const std::byte* const run = host + first * host_pitch;
    if (const Index runs = takes_pitches ? std::min(rest_of_piece(run) / host_pitch, count - first) : 0;
        runs > 0) {
      copy(first, runs, 0, bytes);
      first += runs;
      continue;
    }
    for (Bytes done = 0; done < bytes; done += rest_of_piece(run + done))
      copy(first, 1, done, std::min(rest_of_piece(run + done), bytes - done));
    ++first;
  }
  synchronize(cudaStreamPerThread);
}

void clear_runs(std::byte* target, Bytes pitch, Bytes bytes, Index count) {
  check(cudaMemset2DAsync(target, pitch, 0, bytes, count, cudaStreamPerThread),
        "clearing the caller's GPU memory");
  synchronize(cudaStreamPerThread);
}

void synchronize_gpu(int gpu) {
  select(gpu);
  check(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
}

}  // namespace outcore::cuda
