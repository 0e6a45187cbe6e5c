#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kernels/device.hpp"
#include "kernels/profile.hpp"

// All that the rest of Outcore knows of CUDA. A build without the toolkit has the same functions and no GPUs.

namespace outcore::cuda {

/// This is a cudaStream_t.
using Stream = void*;

struct GpuSurvey {
  int gpus = 0;
  std::string why_none;
  bool is_unusable = false;  ///< There is a driver, but it or NVIDIA's libraries do not suit this build.
};

GpuSurvey survey_gpus();

struct GpuInfo {
  std::string name;
  std::string identity;  ///< Unlike its number, this is the same in every process, and unique among machines.
  std::string bus_address;  ///< This is its place on the PCI bus, as in "0000:3b:00.0".
  Bytes total = 0;
  bool shares_host_memory = false;  ///< Its memory is the machine's RAM, as on a Jetson or a DGX Spark.
  int capability = 0;               ///< The compute capability is written as 10 × major + minor.
  int multiprocessors = 0;
  double hertz = 0;
  int singles_per_double = 0;  ///< Without tensor cores, f32 is this many times as fast as f64.
  std::string obstacle;        ///< If this build cannot run on the GPU, this says why.
  std::string stream_hazard;   ///< If kernels must not run side by side on the GPU, this says why.
};

/// Makes no context on the GPU.
const GpuInfo& describe_gpu(int gpu);

/// A GPU that is about as fast as an H100 gets that card's rates. Any other gets them scaled by its peak.
DeviceProfile profile_of(const GpuInfo& gpu);

/// Creates the GPU's context first, so that this is what is left for tiles.
Bytes free_memory(int gpu);

/// Returns the bytes a second that go from pinned memory to the GPU. The first call takes some milliseconds.
double upload_rate(int gpu);

/// Tells whether one GPU can copy from another without the host. For each pair, the first call enables peer
/// access and checks a trial copy.
bool has_peer_access(int gpu, int source);

/// Makes a GPU the thread's current one.
void select(int gpu);

/// Undoes the thread's calls of select(), and touches CUDA only if there were any.
class KeepCurrentGpu {
 public:
  KeepCurrentGpu();
  KeepCurrentGpu(const KeepCurrentGpu&) = delete;
  KeepCurrentGpu& operator=(const KeepCurrentGpu&) = delete;
  ~KeepCurrentGpu();

 private:
  friend void select(int gpu);

  int previous_ = -1;
};

/// Returns zeroed memory on a GPU.
std::shared_ptr<std::byte> allocate(int gpu, Bytes bytes);

/// Page-locks host memory for as long as the result lives. Null if the driver refuses.
std::shared_ptr<void> pin(std::byte* data, Bytes bytes);

void upload(Stream stream, std::byte* gpu_target, const std::byte* host_source, Bytes bytes);
void download(Stream stream, std::byte* host_target, const std::byte* gpu_source, Bytes bytes);
void copy_on_gpu(Stream stream, std::byte* target, const std::byte* source, Bytes bytes);
/// An address in the memory of the GPU that has this number.
struct GpuAddress {
  int gpu = 0;
  std::byte* data = nullptr;
};
void copy_between_gpus(Stream stream, GpuAddress target, GpuAddress source, Bytes bytes);
void synchronize(Stream stream);
/// Throws if work that was queued earlier has faulted. It does not wait.
void check_health(Stream stream);

/// Returns a stream of the current GPU that does not wait for the default one. The blocks of an urgent
/// stream's kernels start ahead of those of the others.
std::shared_ptr<void> make_stream(bool is_urgent);

/// A point in a stream, for which other streams and the host can wait.
class Event {
 public:
  Event();

  void record(Stream stream);
  void hold_back(Stream other) const;
  /// Throws if the work before the point has faulted.
  void wait() const;

 private:
  std::shared_ptr<void> event_;
};

/// The driver refuses a copy that straddles the edge of a pinned range. So such ranges begin and end on
/// addresses that are multiples of this, wherever tiles lie on both sides, and copy_runs() cuts its copies
/// there. Pinning stops every launch of the process, and a GPU's queue outlasts a piece of this size.
inline constexpr Bytes pinned_piece = Bytes{16} << 20U;

/// The bytes from an address up to the next multiple of pinned_piece.
inline Bytes rest_of_piece(const std::byte* address) {
  return pinned_piece - static_cast<Bytes>(reinterpret_cast<std::uintptr_t>(address) % pinned_piece);
}

enum class Direction : std::uint8_t { to_gpu, to_host };

/// Copies `count` runs of `bytes`, each a pitch after the last, between the host and a caller's GPU memory.
/// Returns when they have arrived.
void copy_runs(Direction direction, std::byte* target, Bytes target_pitch, const std::byte* source,
               Bytes source_pitch, Bytes bytes, Index count);

/// Calls on two-dimensional memory take pitches up to this.
inline constexpr Bytes largest_pitch = Bytes{1} << 30U;

/// Sets `count` runs of `bytes` in a caller's GPU memory to zero, and waits for that.
void clear_runs(std::byte* target, Bytes pitch, Bytes bytes, Index count);

/// Waits for all work on a GPU, whoever queued it.
void synchronize_gpu(int gpu);

/// cuBLAS, cuSOLVER and our own kernels on one GPU, for one thread at a time. Its streams share it, because
/// each further library handle would take GPU memory and start-up time.
class GpuDevice : public Device {
 public:
  /// Later calls go to `stream`, with `workspace`, which is that stream's alone, as their temporary memory.
  /// With `tf32`, products in single precision may round their operands to 11 bits, for the tensor cores.
  virtual void use(Stream stream, std::span<std::byte> workspace, bool tf32) = 0;
};

std::unique_ptr<GpuDevice> make_device(int gpu);

struct Library {
  std::string name;
  std::string path;
  std::string version;
};

/// The CUDA libraries that Outcore's own calls go to. Other packages in the process may have loaded others.
std::vector<Library> loaded_libraries();

/// Says which libraries do not belong together, and the cure, if the CUDA install is mixed.
std::optional<std::string> find_mixed_install(const std::vector<Library>& libraries);

}  // namespace outcore::cuda
