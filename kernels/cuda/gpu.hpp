#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kernels/device.hpp"

// All that the rest of Outcore knows of CUDA. A build without the toolkit has the same functions and no GPUs.

namespace outcore::cuda {

/// A cudaStream_t.
using Stream = void*;

struct Census {
  int gpus = 0;
  std::string why_none;
};

Census count_gpus();

struct GpuInfo {
  std::string name;
  Bytes total = 0;
  Bytes free = 0;
};

/// Creates the GPU's context, so that `free` is what is left for tiles.
GpuInfo describe_gpu(int gpu);

/// Zeroed memory on a GPU.
std::shared_ptr<std::byte> allocate(int gpu, Bytes bytes);

/// Page-locks host memory for as long as the result lives. Null if the driver refuses.
std::shared_ptr<void> pin(std::byte* data, Bytes bytes);

void upload(Stream stream, std::byte* gpu_target, const std::byte* host_source, Bytes bytes);
void download(Stream stream, std::byte* host_target, const std::byte* gpu_source, Bytes bytes);
void copy_on_gpu(Stream stream, std::byte* target, const std::byte* source, Bytes bytes);
void synchronize(Stream stream);

/// cuBLAS, cuSOLVER and our own kernels on one GPU, for one thread at a time. Its streams share it, because
/// each further library handle would take GPU memory and start-up time.
class GpuDevice : public Device {
 public:
  /// Later calls go to `stream`, with `workspace`, which is that stream's alone, as their temporary memory.
  virtual void use(Stream stream, std::span<std::byte> workspace) = 0;
};

std::unique_ptr<GpuDevice> make_device(int gpu);

struct Library {
  std::string name;
  std::string path;
  std::string version;
};

/// The CUDA libraries that this process has loaded.
std::vector<Library> loaded_libraries();

}  // namespace outcore::cuda
