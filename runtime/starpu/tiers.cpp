#include "starpu/tiers.hpp"

#include <algorithm>
#include <future>

#include "kernels/host/host_device.hpp"
#include "support/parallel.hpp"

namespace outcore {

Tiers::Tiers(const Plan& plan, const std::filesystem::path& scratch_directory)
    : host_(plan.tally.host_extent),
      gpus_(plan.residency.gpus),
      gpu_tiles_(plan.tally.gpu_extent),
      gpu_workspace_(plan.workers.gpu_workspace) {
  if (plan.tally.scratch_extent > 0) {
    disk_.emplace(scratch_directory, plan.tally.scratch_extent, plan.residency.host.alignment);
  }
  if (gpus_.empty()) return;
  auto touching = std::async(std::launch::async, [&] { host_.touch(plan.workers.cpu); });
  parallel_for(std::ssize(gpus_), plan.residency.gpus,
               [&](Index gpu) { start_gpu(static_cast<int>(gpu), plan); });
  touching.get();
  pinned_ = host_.pin();
}

void Tiers::start_gpu(int gpu, const Plan& plan) {
  Gpu& state = gpus_.at(gpu);
  state.memory = cuda::allocate(plan.workers.gpu_ids.at(gpu), plan.peak_gpu(plan.tally));
  state.device = cuda::make_device(plan.workers.gpu_ids.at(gpu));
  // CUDA loads a kernel's code at its first launch, and stalls every stream meanwhile. Running each kind once
  // moves that into the time that the cores spend on the host arena. Zeros would take short cuts.
  constexpr int modest_number = 0x3f;  // in every type
  for (Command sample : plan.samples) {
    for (Binding& binding : sample.bindings) {
      binding.memory.gpu = gpu;
      cuda::set_bytes(nullptr, address(binding), modest_number, binding.tile.view().bytes());
    }
    queue_on_gpu(sample, nullptr, 0);
  }
  cuda::synchronize(nullptr);
}

void Tiers::run_on_core(const Command& command) const {
  if (command.kernel) return run_kernel(command, host::device());
  const Binding& from = command.bindings.front();
  const Binding& to = command.bindings.back();
  const Bytes bytes = from.tile.view().bytes();
  if (from.memory.tier == Tier::scratch) {
    disk_.value().read(from.buffer.offset, address(to), bytes);
  } else {
    disk_.value().write(to.buffer.offset, address(from), bytes);
  }
}

void Tiers::queue_on_gpu(const Command& command, cuda::Stream stream, int stream_index) const {
  const Route route = route_of(command);
  if (route.lane == Lane::gpu) {
    cuda::GpuDevice& device = *gpus_.at(route.gpu).device;
    device.use(stream, workspace(route.gpu, stream_index));
    return run_kernel(command, device);
  }
  const Binding& from = command.bindings.front();
  const auto copy = route.lane == Lane::upload ? cuda::upload : cuda::download;
  copy(stream, address(command.bindings.back()), address(from), from.tile.view().bytes());
}

std::span<std::byte> Tiers::workspace(int gpu, int stream_index) const {
  return {gpus_.at(gpu).memory.get() + gpu_tiles_ + stream_index * gpu_workspace_,
          static_cast<std::size_t>(gpu_workspace_)};
}

std::byte* Tiers::address(const Binding& binding) const {
  std::byte* const base =
      binding.memory.tier == Tier::gpu ? gpus_.at(binding.memory.gpu).memory.get() : host_.data();
  return base + binding.buffer.offset;
}

void Tiers::run_kernel(const Command& command, Device& device) const {
  std::vector<TileView> views;
  views.reserve(command.bindings.size());
  for (const Binding& binding : command.bindings) views.push_back(binding.tile.view(address(binding)));
  command.kernel->run(device, views);
}

}  // namespace outcore
