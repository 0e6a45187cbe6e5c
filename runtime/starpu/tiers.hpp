#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "kernels/cuda/gpu.hpp"
#include "plan/plan.hpp"
#include "starpu/disk_store.hpp"
#include "starpu/host_arena.hpp"
#include "starpu/warm_gpus.hpp"

namespace outcore {

/// The memory of a run, allocated once to the plan's measure, and the means to run a command on it.
class Tiers {
 public:
  Tiers(const Plan& plan, const std::filesystem::path& scratch_directory, WarmGpus* warm);

  /// Whether copies to and from the GPUs run at full speed.
  [[nodiscard]] bool pinned() const { return gpus_.empty() || host_.pinned(); }

  /// Runs a command of a CPU, output or disk lane.
  void run_on_core(const Command& command) const;

  /// Queues a command of a GPU's lanes. `stream_index` picks the workspace of a compute stream.
  void queue_on_gpu(const Command& command, cuda::Stream stream, int stream_index) const;
  /// The tile at that place, while no command runs. Several threads may call it at once.
  void read_out(const Binding& place, const TakePiece& take) const;

 private:
  struct Gpu {
    std::shared_ptr<std::byte> memory;  // the tiles, then a workspace for each stream
    WarmGpus::Gpu* warm = nullptr;
    int id = 0;  // CUDA's
  };

  void start_gpu(int gpu, const Plan& plan);
  [[nodiscard]] std::span<std::byte> workspace(int gpu, int stream_index) const;
  [[nodiscard]] std::byte* address(const Binding& binding) const;
  void run_kernel(const Command& command, Device& device) const;

  std::optional<DiskStore> disk_;
  HostArena host_;
  std::vector<Gpu> gpus_;
  Bytes gpu_tiles_;
  Bytes gpu_workspace_;
};

}  // namespace outcore
