#pragma once

#include <filesystem>
#include <optional>

#include "outcore/types.hpp"

namespace outcore {

/// What a run may use. Whatever is unset comes from the machine.
struct Limits {
  std::optional<Bytes> gpu_memory{};  ///< on each GPU
  std::optional<Bytes> host_memory{};
  std::optional<std::filesystem::path> scratch{};
  std::optional<int> gpus{};
  std::optional<int> cpus{};
  std::optional<Index> tile{};
};

}  // namespace outcore
