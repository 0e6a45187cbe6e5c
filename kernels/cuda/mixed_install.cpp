#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "kernels/cuda/gpu.hpp"

namespace outcore::cuda {

std::optional<std::string> find_mixed_install(const std::vector<Library>& libraries) {
  // cuBLAS and cuBLASLt are released as a pair, and share private interfaces.
  const auto blas = std::ranges::find(libraries, "libcublas", &Library::name);
  const auto light = std::ranges::find(libraries, "libcublasLt", &Library::name);
  if (blas == libraries.end() || light == libraries.end()) return std::nullopt;
  // cuBLAS reports cuBLASLt's version as its own, so equal versions do not show that the two belong together.
  const auto folder = [](const Library& library) {
    return std::filesystem::path(library.path).parent_path();
  };
  if (blas->version == light->version && folder(*blas) == folder(*light)) return std::nullopt;
  return fmt::format(
      "mixed install: cuBLAS is loaded from {}, but cuBLASLt from {}. Remove one install from "
      "LD_LIBRARY_PATH and LD_PRELOAD, so that both come from the same",
      blas->path, light->path);
}

}  // namespace outcore::cuda
