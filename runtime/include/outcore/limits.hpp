#pragma once

#include <filesystem>
#include <optional>

#include "outcore/types.hpp"

namespace outcore {

/// A run may use this much. Whatever is unset comes from the machine.
struct Limits {
  std::optional<Bytes> gpu_memory{};  ///< Each GPU has this budget.
  std::optional<Bytes> host_memory{};
  std::optional<std::filesystem::path> scratch{};
  std::optional<int> gpus{};
  std::optional<int> cpus{};
  std::optional<Index> tile{};
  bool keep_on_gpu = false;  ///< Held results stay within the GPU's budget between calls, where they fit.
};

}  // namespace outcore
