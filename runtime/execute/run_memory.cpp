#include "execute/run_memory.hpp"

#include <algorithm>
#include <future>
#include <random>

#include "execute/numa.hpp"
#include "kernels/host/host_device.hpp"
#include "kernels/portable/gpu_array.hpp"
#include "support/parallel.hpp"

namespace outcore {
namespace {

/// These bytes are modest random numbers in every type. Their count is prime, so no two columns are equal.
std::vector<std::uint32_t> sample_entries() {
  constexpr std::size_t widest_entries = 8191;
  std::vector<std::uint32_t> words(widest_entries * 4);
  std::minstd_rand random;
  for (std::uint32_t& word : words) word = 0x3f000000U | (random() & 0xffffffU);
  return words;
}

/// Fills GPU memory with copies of `pattern`, doubling what is there.
void fill_on_gpu(std::byte* target, Bytes bytes, std::span<const std::byte> pattern) {
  Bytes filled = std::min(bytes, std::ssize(pattern));
  cuda::upload(nullptr, target, pattern.data(), filled);
  for (; filled < bytes; filled *= 2)
    cuda::copy_on_gpu(nullptr, target + filled, target, std::min(filled, bytes - filled));
}

constexpr std::size_t most_remembered = 4096;
constexpr Bytes largest_kept_arena = 256 * MiB;

std::shared_ptr<HostArena> arena_for(const Plan& plan, WarmStart* warm) {
  if (warm != nullptr && warm->arena) {
    const Bytes size = warm->arena->size();
    if (!plan.workers.needs_starpu() && plan.tally.host_extent <= size &&
        size <= plan.residency.host.capacity)
      return warm->arena;
    warm->arena.reset();
  }
  auto arena = std::make_shared<HostArena>(plan.tally.host_extent);
  plan.affinity.for_each_piece([&](Range bytes, int gpu) {
    const auto size = static_cast<std::size_t>(bytes.within({0, arena->size()}).size());
    allocate_near_gpu({arena->data() + bytes.first, size}, plan.workers.gpu_ids.at(gpu));
  });
  return arena;
}

/// Pinning stalls the GPU's queue, so after each piece it pauses for as long as that piece took.
void pin_in_background(const std::stop_token& stop, const std::shared_ptr<HostArena>& host, int gpu,
                       Bytes first, int threads) try {
  constexpr Bytes ahead = 16 * cuda::pinned_piece;
  cuda::select(gpu);
  host->touch({first, first + ahead}, threads);
  for (; first < host->size() && !stop.stop_requested(); first += ahead) {
    auto touching = std::async(std::launch::async | std::launch::deferred, [&] {
      host->touch({first + ahead, first + 2 * ahead}, threads);
    });
    for (Bytes at = first; at < first + ahead; at += cuda::pinned_piece) {
      const auto start = Clock::now();
      host->pin({at, at + cuda::pinned_piece});
      std::this_thread::sleep_for(Clock::now() - start);
    }
    touching.get();
  }
} catch (const std::exception&) {  // Each copy pins what it needs, and reports a lost GPU itself.
}

std::string kind_and_shape(const Instruction& instruction) {
  std::string text = fmt::format("{} {}", name_of(instruction), instruction.tf32);
  for (const Binding& binding : instruction.bindings) {
    const TileView tile = binding.tile.view();
    text += fmt::format(" {} {} {}", name_of(tile.dtype), tile.rows, tile.cols);
  }
  return text;
}

}  // namespace

RunMemory::RunMemory(const Plan& plan, const std::filesystem::path& scratch_directory, WarmStart* warm,
                     Clock::time_point deadline)
    : host_(arena_for(plan, warm)),
      gpus_(plan.residency.gpus),
      gpu_tiles_(plan.tally.gpu_extent),
      gpu_workspace_(plan.workers.gpu_workspace) {
  if (plan.tally.scratch_extent > 0 || plan.may_exceed_dry_run) {
    disk_.emplace(scratch_directory, plan.tally.scratch_extent, plan.residency.host.alignment);
  }
  const bool is_kept = warm != nullptr && !plan.workers.needs_starpu() && host_->size() <= largest_kept_arena;
  if (is_kept) warm->arena = host_;
  if (gpus_.empty()) return;
  for (std::size_t gpu = 0; gpu < gpus_.size(); ++gpu)
    gpus_[gpu].warm = &warm->devices[plan.workers.gpu_ids.at(gpu)];
  if (host_->has_pins()) {
    start_gpu(0, plan);
    return;
  }
  auto pinning = std::async(std::launch::async, [&] { pin_ahead(plan, deadline); });
  parallel_for(std::ssize(gpus_), plan.residency.gpus,
               [&](Index gpu) { start_gpu(static_cast<int>(gpu), plan); });
  pinning.get();
}

// Tiles take the lowest addresses first.
void RunMemory::pin_ahead(const Plan& plan, Clock::time_point deadline) {
  constexpr Bytes step = 32 * cuda::pinned_piece;
  // The run would soon overtake the pinning in the background, unless it lasts twice as long.
  constexpr double hidden_seconds_per_byte = 2 / 1.3e10;
  std::atomic<Bytes> touched = 0;
  std::atomic<bool> is_late = false;
  auto touching = std::async(std::launch::async, [&] {
    for (; touched < host_->size() && !is_late; touched.notify_one()) {
      host_->touch({touched, touched + step}, plan.workers.cpu);
      touched += step;
    }
  });
  cuda::select(plan.workers.gpu_ids.front());
  Bytes pinned = 0;
  for (; pinned < host_->size() && !is_late; pinned += step) {
    touched.wait(pinned);
    host_->pin({pinned, pinned + step});
    const auto rest = static_cast<double>(host_->size() - pinned - step);
    is_late = Clock::now() > deadline && rest * hidden_seconds_per_byte < plan.gpu_effort;
  }
  touching.get();
  if (is_late) {
    const int threads = static_cast<int>(ceil_div(plan.workers.cpu, 4));
    pinner_ = std::jthread(pin_in_background, host_, plan.workers.gpu_ids.front(), pinned, threads);
  }
}

void RunMemory::start_gpu(int gpu, const Plan& plan) {
  Gpu& state = gpus_.at(gpu);
  state.id = plan.workers.gpu_ids.at(gpu);
  state.memory = cuda::allocate(state.id, plan.peak_gpu(plan.tally) - plan.held_on_gpu);
  if (!state.warm->device) state.warm->device = cuda::make_device(state.id);
  state.warm->device->findings() = {};
  // CUDA loads a kernel's code at its first launch, and stalls every stream meanwhile. Running each kind once
  // moves that into the time that the cores spend on the host arena. Equal entries would take short cuts.
  static const std::vector<std::uint32_t> entries = sample_entries();
  if (state.warm->loaded.size() > most_remembered) state.warm->loaded.clear();
  // Without an arena to prepare there is nothing to hide this warm-up behind.
  if (!plan.workers.needs_starpu()) return;
  const std::set<std::string> known = state.warm->loaded;
  for (Instruction sample : plan.samples) {
    if (known.contains(kind_and_shape(sample))) continue;
    state.warm->loaded.insert(kind_and_shape(sample));
    for (Binding& binding : sample.bindings) {
      binding.memory.gpu = gpu;
      fill_on_gpu(address(binding), binding.tile.view().bytes(), std::as_bytes(std::span(entries)));
    }
    queue_on_gpu(sample, nullptr, 0);
  }
  cuda::synchronize(nullptr);
}

void RunMemory::run_on_core(const Instruction& instruction) const {
  if (instruction.kernel) return run_kernel(instruction, host::device());
  const Binding& from = instruction.bindings.front();
  const Binding& to = instruction.bindings.back();
  const Bytes bytes = from.tile.view().bytes();
  if (from.memory.tier == Tier::scratch) {
    disk_.value().read(from.buffer.offset, address(to), bytes);
  } else {
    disk_.value().write(to.buffer.offset, address(from), bytes);
  }
}

void RunMemory::queue_on_gpu(const Instruction& instruction, cuda::Stream stream, int stream_index) const {
  const Route route = route_of(instruction);
  if (route.lane == Lane::gpu) {
    cuda::GpuDevice& device = *gpus_.at(route.gpu).warm->device;
    device.use(stream, workspace(route.gpu, stream_index), instruction.tf32);
    return run_kernel(instruction, device);
  }
  const Binding& from = instruction.bindings.front();
  const Binding& to = instruction.bindings.back();
  if (is_between_gpus(instruction)) {
    return cuda::copy_between_gpus(stream, {gpus_.at(to.memory.gpu).id, address(to)},
                                   {gpus_.at(from.memory.gpu).id, address(from)}, from.tile.view().bytes());
  }
  const auto copy = route.lane == Lane::upload ? cuda::upload : cuda::download;
  const Bytes first = (route.lane == Lane::upload ? from : to).buffer.offset;
  host_->pin({first, first + from.tile.view().bytes()}, [&](Range part) {
    copy(stream, address(to) + (part.first - first), address(from) + (part.first - first), part.size());
  });
}

void RunMemory::conclude(const Instruction& instruction) const {
  if (const Route route = route_of(instruction); route.lane == Lane::gpu)
    instruction.kernel->conclude(gpus_.at(route.gpu).warm->device->findings());
}

void RunMemory::read_out(const Binding& place, const TakePiece& take) const {
  const Bytes bytes = place.tile.view().bytes();
  if (place.memory.tier == Tier::scratch) return disk_.value().read_out(place.buffer.offset, bytes, take);
  if (place.memory.tier == Tier::host) return take(on_host(place), 0);
  cuda::select(gpus_.at(place.memory.gpu).id);
  std::vector<std::byte> staging(std::min(staging_limit, bytes));
  for (Bytes done = 0; done < bytes; done += staging_limit) {
    const std::span piece(staging.data(), std::min(staging_limit, bytes - done));
    cuda::download(nullptr, piece.data(), address(place) + done, std::ssize(piece));
    cuda::synchronize(nullptr);
    take(piece, done);
  }
}

std::span<std::byte> RunMemory::workspace(int gpu, int stream_index) const {
  return {gpus_.at(gpu).memory.get() + gpu_tiles_ + stream_index * gpu_workspace_,
          static_cast<std::size_t>(gpu_workspace_)};
}

std::byte* RunMemory::address(const Binding& binding) const {
  std::byte* const base =
      binding.memory.tier == Tier::gpu ? gpus_.at(binding.memory.gpu).memory.get() : host_->data();
  return base + binding.buffer.offset;
}

void RunMemory::run_kernel(const Instruction& instruction, Device& device) const {
  std::vector<TileView> views;
  views.reserve(instruction.bindings.size());
  for (const Binding& binding : instruction.bindings) views.push_back(binding.tile.view(address(binding)));
  instruction.kernel->run(device, views);
}

}  // namespace outcore
