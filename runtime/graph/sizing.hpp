#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "graph/distribution.hpp"
#include "kernels/profile.hpp"

namespace outcore {

/// The sizes that a run's algorithms have chosen. A checkpoint stores them, and a resumed run takes them
/// over, whatever today's tuning would choose.
struct Decisions {
  using Sizes = std::map<std::string, Index, std::less<>>;

  std::map<std::string, Sizes> made;  ///< The key is an algorithm's name and the numbers of its problem.
  bool is_resumed = false;
  /// A checkpoint of version 1 stores no sizes, so this derives them as its release did.
  std::function<Sizes(std::string_view algorithm, const std::vector<Index>& problem)> derive;
};

/// Says what the GPUs of a run can do with memory outside their tiles.
struct GpuAccess {
  Bytes room = 0;           ///< One instruction's tiles may take this much. It is 0 without a GPU.
  std::optional<int> only;  ///< This is CUDA's number for the GPU, if the run has one GPU and one rank.
};

/// What an algorithm chooses its panels and its work space from.
struct SizingBasis {
  Index tile = 1;
  DeviceProfile device = core_profile();  ///< The arithmetic runs on this kind of device.
  Bytes arithmetic = 0;                   ///< This much memory of that device is free for tiles.
  Bytes host = 0;
  int cores = 1;
  std::shared_ptr<Decisions> decisions;  ///< This is null while the plan only asks for an estimate.
  // The thread counts never change which tasks there are, so a resumed run has its own.
  int threads = 1;       ///< A kernel beside which nothing else can run may use this many.
  int task_threads = 1;  ///< Any other kernel may use this many.
  /// A resumed run has its own too, so this must not change the tasks that a checkpoint counts.
  GpuAccess gpu;
  bool emulates = false;  ///< Large products run on integer tensor cores, and gain from reusing an operand.
  /// A resumed run has its own distribution, so only decided_distribution() may shape tasks.
  Distribution distribution = Distribution();

  /// Returns a function of a name and a proposed size. It replaces the size by the one that was decided
  /// earlier for this problem, or else records it. The sizes of workspaces are not recorded.
  [[nodiscard]] auto decider(std::string_view algorithm, std::vector<Index> problem) const {
    return [known = decisions, algorithm, problem = std::move(problem)](std::string_view name, auto& size) {
      if (!known) return;
      Decisions::Sizes& made = known->made[fmt::format("{}({})", algorithm, fmt::join(problem, ", "))];
      const Decisions::Sizes earlier = known->derive ? known->derive(algorithm, problem) : made;
      if (const auto found = earlier.find(name); found != earlier.end()) size = found->second;
      if (!name.ends_with("workspace")) made.emplace(name, size);
    };
  }

  /// Returns a size that has been decided for an algorithm without a problem's numbers, if any.
  [[nodiscard]] std::optional<Index> recall(std::string_view algorithm, std::string_view name) const {
    if (!decisions) return std::nullopt;
    const auto made = decisions->made.find(fmt::format("{}()", algorithm));
    if (made == decisions->made.end() || !made->second.contains(name)) return std::nullopt;
    return made->second.find(name)->second;
  }

  /// Returns the distribution that the run began with, or one of a single place if its checkpoint has none.
  [[nodiscard]] Distribution decided_distribution() const {
    const bool is_resumed = decisions && decisions->is_resumed;
    if (!is_resumed && distribution.places() == 1) return distribution;
    Grid grid = is_resumed ? Grid{} : distribution.grid();
    std::vector<int> weights = is_resumed ? std::vector{1} : distribution.weights();
    auto gpus = std::ssize(weights);
    const auto decide = decider("distribution", {});
    decide("grid_rows", grid.rows);
    decide("grid_columns", grid.cols);
    decide("gpus", gpus);
    weights.resize(gpus, 1);
    for (Index i = 0; i < gpus; ++i) decide(fmt::format("weight_{}", i), weights[i]);
    return Distribution(grid, std::move(weights));
  }

  /// Returns the version of an algorithm's tasks that this run keeps to. It is 1 under a checkpoint from
  /// before the algorithm first asked.
  [[nodiscard]] Index version_of(std::string_view algorithm, Index latest) const {
    Index version = decisions && decisions->is_resumed ? 1 : latest;
    decider(algorithm, {})("version", version);
    return version;
  }
};

}  // namespace outcore
