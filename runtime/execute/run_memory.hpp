#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "execute/disk_store.hpp"
#include "execute/host_arena.hpp"
#include "execute/warm_start.hpp"
#include "kernels/cuda/gpu.hpp"
#include "plan/plan.hpp"
#include "support/clock.hpp"

namespace outcore {

/// The memory of a run, allocated once to the plan's measure, and the means to run an instruction on it.
class RunMemory {
 public:
  /// If the run is long enough to hide it, what is not pinned by `deadline` is pinned in the background.
  RunMemory(const Plan& plan, const std::filesystem::path& scratch_directory, WarmStart* warm,
            Clock::time_point deadline);

  /// Tells whether copies to and from the GPUs run at full speed.
  [[nodiscard]] bool pinned() const { return !host_->was_refused(); }

  /// Runs an instruction of a CPU, output or disk lane.
  void run_on_core(const Instruction& instruction) const;

  /// Queues an instruction of a GPU's lanes. `stream_index` picks the workspace of a compute stream.
  void queue_on_gpu(const Instruction& instruction, cuda::Stream stream, int stream_index) const;
  /// Must follow such an instruction once it has run, and throws if its kernel has found a fault in the data.
  void conclude(const Instruction& instruction) const;
  [[nodiscard]] std::span<std::byte> on_host(const Binding& place) const {
    return {address(place), static_cast<std::size_t>(place.tile.view().bytes())};
  }
  /// The tile at that place, while no instruction runs. Several threads may call it at once.
  void read_out(const Binding& place, const TakePiece& take) const;

 private:
  struct Gpu {
    std::shared_ptr<std::byte> memory;  // The tiles come first, then a workspace for each stream.
    WarmStart::Gpu* warm = nullptr;
    int id = 0;  // This is CUDA's number for the GPU.
  };

  void pin_ahead(const Plan& plan, Clock::time_point deadline);
  void start_gpu(int gpu, const Plan& plan);
  [[nodiscard]] std::span<std::byte> workspace(int gpu, int stream_index) const;
  [[nodiscard]] std::byte* address(const Binding& binding) const;
  void run_kernel(const Instruction& instruction, Device& device) const;

  std::optional<DiskStore> disk_;
  std::shared_ptr<HostArena> host_;
  std::vector<Gpu> gpus_;
  Bytes gpu_tiles_;
  Bytes gpu_workspace_;
  std::jthread pinner_;
};

}  // namespace outcore
