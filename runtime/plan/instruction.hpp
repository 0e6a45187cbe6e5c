#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "graph/task.hpp"

namespace outcore {

enum class Tier : std::uint8_t { gpu, host, scratch };

struct Memory {
  Tier tier = Tier::host;
  int gpu = 0;

  friend bool operator==(const Memory&, const Memory&) = default;
};

/// Names one stay of one tile in one memory. It is never used again.
using BufferId = std::uint64_t;

/// Each tier of each GPU has its own ids, which start here. Residue panels count as a fourth tier.
constexpr BufferId first_buffer_id(int gpu, unsigned tier) {
  return (static_cast<BufferId>(gpu) << 2U | tier) << 48U;
}

struct Buffer {
  Bytes offset = 0;
  Bytes size = 0;
  BufferId id = 0;
};

/// An operand and the place where an instruction finds it.
struct Binding {
  Tile tile;
  Access access = Access::read;
  Memory memory;
  Buffer buffer;       ///< Its id is 0 until the memory's TileCache has seen the instruction.
  Index next_use = 0;  ///< That TileCache notes here when the tile is needed again.

  [[nodiscard]] bool bound() const { return buffer.id != 0; }
};

/// A task, or a copy of one tile from bindings[0] to bindings[1], at fixed addresses.
///
/// Its only dependencies are on earlier instructions that use its buffers, or the buffers that it overwrites.
/// So the oldest unfinished instruction can always run: no budget and no schedule can make a run hang.
struct Instruction {
  enum class Kind : std::uint8_t { task, load, copy, discard, release, vacate, save_point };

  Kind kind = Kind::task;  ///< A load runs a matrix's origin. The last four never reach an executor.
  std::shared_ptr<const Kernel> kernel;
  std::vector<Binding> bindings;
  std::vector<BufferId> overwrites;  ///< This is the first to write where these older buffers were.
  double flops = 0;
  std::string_view stage;  ///< The algorithm's stage, if it names any, is shown to the user.
  bool tf32 = false;
  bool may_be_emulated = false;
  Message message;
  std::shared_ptr<const SavePoint> save_point;
  /// This copy carries what the tile's origin would give, so nobody has to save it.
  bool copies_origin = false;
  /// On a GPU, these replace what Plan::effort_of() and Plan::likely_seconds() make of the flops.
  std::optional<double> cautious_seconds;
  std::optional<double> likely_seconds;
  /// Only an emulated product has this. It turns false if the data makes the kernel use native arithmetic.
  std::shared_ptr<bool> is_emulated;
};

/// The kind of worker that runs an instruction.
enum class Lane : std::uint8_t { cpu, output, disk, network, upload, download, gpu };

inline constexpr std::size_t lane_count = 7;

struct Route {
  Lane lane = Lane::cpu;
  int gpu = 0;

  [[nodiscard]] bool on_gpu() const { return lane >= Lane::upload; }
};

inline Route route_of(const Instruction& instruction) {
  const Memory first = instruction.bindings.front().memory;
  const Memory last = instruction.bindings.back().memory;
  if (instruction.kernel) {
    if (first.tier == Tier::gpu) return {Lane::gpu, first.gpu};
    const Placement placement = instruction.kernel->traits().placement;
    if (placement == Placement::network) return {Lane::network};
    return {placement == Placement::output ? Lane::output : Lane::cpu};
  }
  if (last.tier == Tier::gpu) return {Lane::upload, last.gpu};
  if (first.tier == Tier::gpu) return {Lane::download, first.gpu};
  return {Lane::disk};
}

/// A copy between GPUs runs in the upload lane of the GPU that receives it.
inline bool is_between_gpus(const Instruction& instruction) {
  return !instruction.kernel && instruction.bindings.front().memory.tier == Tier::gpu &&
         instruction.bindings.back().memory.tier == Tier::gpu;
}

inline std::string_view name_of(const Instruction& instruction) {
  if (instruction.kernel) return instruction.kernel->traits().name;
  if (is_between_gpus(instruction)) return "peer copy";
  const Lane lane = route_of(instruction).lane;
  if (lane != Lane::disk) return lane == Lane::upload ? "upload" : "download";
  return instruction.bindings.front().memory.tier == Tier::scratch ? "scratch read" : "scratch write";
}

/// Takes a tile's bytes piece by piece. Each `offset` is a multiple of checksum_block.
using TakePiece = std::function<void(std::span<const std::byte> piece, Bytes offset)>;

/// A stage on the way from tasks to workers.
class InstructionSink {
 public:
  virtual ~InstructionSink() = default;
  virtual void push(Instruction instruction) = 0;
  /// Tells what stands behind the last cache of a discard, in its place among the instructions.
  virtual void forget(Tile /*tile*/) {}
  /// Tells it of a save point in the same way.
  virtual void save_point(const SavePoint& /*point*/) {}
  /// Returns when every instruction so far has run.
  virtual void drain() = 0;
};

}  // namespace outcore
